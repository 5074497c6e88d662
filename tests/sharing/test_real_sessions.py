"""Sessions made by the real commands, shared, imported and deleted."""

import base64
import re

from recorder.sharing.bundle_format import PAGE_END, PAGE_START
from recorder.store import Store
from recorder.store.tapes import Tape
from tests.agents_support import make_task, need_agent
from tests.sharing.support import anthropic_key, gives_away, members
from tests.support import recorder, recorder_json, refusal, shell_agents, write_files

KEY = anthropic_key()


def test_a_key_that_opencode_says_writes_and_reads_is_in_no_export(tmp_path, store):
    need_agent("opencode")
    in_colours = r"""fold -w1 key.txt | awk '{ printf "\033[3%dm%s", NR % 7 + 1, $0 }'"""
    actions = [
        {"think": f"It is {KEY}.", "write": {"path": "key.txt", "content": KEY}},
        {"shell": f"{in_colours}; base64 key.txt | tee encoded.txt; gzip -k key.txt"},
        {"say": f"I used {KEY} there."},
    ]
    task = make_task(tmp_path / "task", ["Go."], {}, {"leaks": [actions]}, [{"name": "c", "run": "cat key.txt; false"}])
    (session,) = recorder_json("run", task, "-a", "opencode:scripted/leaks", "--tape")
    all_parts = ("--with-solution", "--with-logs", "--with-tape")

    def said_by_the_model(store):
        tape = Tape(store, session["id"])
        responses = b"".join(tape.response(exchange.n) for exchange in tape.exchanges)
        return b"".join(re.findall(rb'"(?:content|arguments|reasoning_content)": ?"((?:[^"\\]|\\.)*)"', responses))

    assert KEY.encode() in said_by_the_model(store)
    for format in ("cast", "atif"):
        assert gives_away(recorder("export", "last", "--format", format, "--no-redact").stdout.encode(), KEY)
        assert not gives_away(recorder("export", "last", "--format", format).stdout.encode(), KEY)
    assert "Anthropic key" in refusal("export", "last", "--format", "patch")
    said = recorder("export", "last", "--format", "bundle", *all_parts, "-o", tmp_path / "bundle").stderr
    assert "1 tape" in said and "key.txt.gz" in said
    recorder("share", "last", *all_parts, "-o", tmp_path / "page.html")
    page, _, rest = (tmp_path / "page.html").read_text().rpartition(PAGE_START)
    assert not gives_away(page.encode(), KEY)
    assert base64.b64decode(rest.partition(PAGE_END)[0]) == (tmp_path / "bundle").read_bytes()
    assert not gives_away(b"".join(members(tmp_path / "bundle").values()), KEY)

    (arrived,) = recorder_json("import", tmp_path / "page.html", "--db", tmp_path / "other.db")
    assert arrived["redacted_files"] == ["encoded.txt", "key.txt", "key.txt.gz", "task:scripts/leaks.toml"]
    with Store(tmp_path / "other.db") as other:
        # Streamed pieces are read joined. The "I" follows a tool's output that ends in the key, and goes with it.
        assert b" used " + b"*" * len(KEY) in said_by_the_model(other)
        assert not gives_away(said_by_the_model(other), KEY)

    recorder("delete", "last")
    for table in ("tape", "blobs", "logs", "terminal", "steps"):
        assert store.db.execute(f"SELECT * FROM {table}").fetchall() == []
    assert not gives_away(store.path.read_bytes(), KEY)


def test_files_that_a_bundle_leaves_out_change_no_verdict(tmp_path):
    checks = {"installed": "test -f node_modules/tool", "built": "test -f build/out"}
    spec = '[workspace]\nsetup = "mkdir -p node_modules; touch node_modules/tool"\n'
    spec += "".join(f'[[checks]]\nname = "{name}"\nrun = "{run}"\n' for name, run in checks.items())
    write_files(tmp_path / "task", {"instruction.md": "Go.", "task.toml": spec, "workspace/.gitignore": "build/\n"})
    shell_agents(tmp_path, mine="mkdir build; touch build/out")
    (sent,) = recorder_json("run", "task", "-a", "mine", "--no-sandbox", cwd=tmp_path)
    said = recorder("export", "last", "--format", "bundle", "--with-workspace", "-o", tmp_path / "b").stderr
    assert "build, node_modules" in said
    elsewhere = ("--db", tmp_path / "other.db")
    recorder("import", tmp_path / "b", *elsewhere)
    (rescored,) = recorder_json("rescore", "last", "--trust", "--no-sandbox", *elsewhere)
    assert sent["outcome"] == rescored["outcome"] == "passed"
    assert [rescored["scores"][name]["value"] for name in checks] == [1, 1]
