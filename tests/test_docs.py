"""The manual's examples run, and it leaves nothing out."""

import re
import subprocess
import sys

import pytest

import recorder as api
from recorder.cli import COMMANDS
from tests.agents_support import need_agent
from tests.support import RECORDER, ROOT, need_sandbox

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUNNERS = {"sh": ["sh", "-ec"], "python": [sys.executable, "-c"], "sql": [RECORDER, "sql", "--"]}


def examples(page):
    """Blocks of one language that follow each other are one program, so that later ones can use earlier names."""
    programs = []
    for language, code in re.findall(r"^<!-- tested -->\n+```(\w+)\n(.*?)^```$", page.read_text(), re.M | re.S):
        if programs and programs[-1][0] == language != "sql":
            programs[-1][1] += code
        else:
            programs.append([language, code])
    return programs


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    need_agent("opencode")
    need_sandbox()
    for language, code in examples(page):
        done = subprocess.run(
            [*RUNNERS[language], code],
            cwd=tmp_path,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, f"{code}\n{done.stdout}\n{done.stderr}"


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text(), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_every_page_command_call_and_table_is_in_the_manual(store):
    readme, manual = PAGES[0].read_text(), "".join(page.read_text() for page in PAGES)
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
    assert [name for group in COMMANDS.values() for name in group if f"recorder {name}" not in manual] == []
    python_page = (ROOT / "docs/python.md").read_text()
    assert [name for name in api.__all__ if not (getattr(api, name) and f"`{name}" in python_page)] == []
    store_page = (ROOT / "docs/store.md").read_text()
    tables = store.db.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'")
    assert [name for (name,) in tables if f"`{name}`" not in store_page] == []
