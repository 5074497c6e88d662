"""`task from` on sessions of real Opencode, recorded in a person's own repository."""

import subprocess
import sys
from pathlib import Path

import pytest

from recorder.tasks.loading import load_task
from tests.agents.user_setup import set_up
from tests.agents_support import need_agent, script_of
from tests.support import files_in, git, need_sandbox, recorder, recorder_json, refusal, shell_agents, write_files
from tests.traffic.provider import Provider

TOKEN = "ghp_" + "Zr7Qm2Lx9Vb4Nc8Kd1Fs6Hg3Jw5Tp0Ya2Ue4"
PROMPT = 'Make add really add, and "test" it'
TEST = "import unittest\nimport calc\n\nclass Test(unittest.TestCase):\n    def test(self):\n        assert {}\n"
WORK = [
    {"edit": {"path": "calc.py", "old": "a - b", "new": "a + b"}},
    {"write": {"path": "test_add.py", "content": TEST.format("calc.add(2, 3) == 5")}},
    {"shell": "source .venv/bin/activate && python -m unittest 2>&1 | tail -3"},
    {"shell": ".venv/bin/python -m unittest test_old && git add -A && git commit -qm 'Use a + b'"},
    {"say": "It adds now."},
]


@pytest.fixture
def project(home, monkeypatch):
    """In HOME, since a sandbox hides /tmp whatever the task says."""
    need_agent("opencode")
    need_sandbox()
    files = {
        "calc.py": "def add(a, b):\n    return a - b\n",
        "test_old.py": TEST.format("calc.add(0, 0) == 0"),
        "settings.py": f'GITHUB_TOKEN = "{TOKEN}"\nDATA = "{home}/data"\n',
        "old.txt": "password=Gone4FromTheTree9\n",
        ".gitignore": ".venv/\n.env\n",
    }
    folder = write_files(home / "my project", files)
    git(folder, "init", "-q")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "First")
    git(folder, "rm", "-q", "old.txt")
    git(folder, "commit", "-qm", "Second")
    for key, value in {"user.name": "Ada", "user.email": "ada@example.com"}.items():
        git(folder, "config", key, value)
    git(folder, "remote", "add", "origin", "https://ada:InTheConfig77x@example.com/calc.git")
    write_files(
        folder, {"calc.py": f"# Not committed.\n{files['calc.py']}", "new.txt": "", ".env": "A=OnlyInDotenv55\n"}
    )
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / ".venv"], check=True)
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PWD", str(folder))
    return folder


def record(monkeypatch, actions):
    with Provider(script_of(actions), Path.cwd()) as provider:
        set_up("opencode", provider.endpoint.url, Path.home(), monkeypatch)
        recorder("record", "--", "opencode", "run", PROMPT)


def test_yesterdays_work_becomes_a_task_for_other_contenders(project, home, tmp_path, monkeypatch):
    uncommitted = (project / "calc.py").read_text()
    record(monkeypatch, WORK)
    assert "a + b" in git(project, "log", "-p", "-1")
    before, folder = files_in(project), home / "tasks" / "add"
    made = recorder_json("task", "from", "last", folder)
    assert files_in(project) == before
    assert made["report"]["sound"] and made["hidden_tests"] == ["test_add.py"], str(made)
    assert made["commands"] == [". .venv/bin/activate && python -m unittest"]
    assert made["rejected"] == [".venv/bin/python -m unittest test_old: it passes before the change too"]
    assert "python3 -m venv .venv" in made["setup"]

    task = load_task(folder)
    assert task.prompts == [PROMPT] and task.checks[-1].scope == ["calc.py", "test_add.py"]
    assert sorted(files_in(folder / "workspace")) == [".gitignore", "calc.py", "new.txt", "settings.py", "test_old.py"]
    assert (folder / "workspace/calc.py").read_text() == uncommitted
    assert (folder / "workspace/settings.py").read_text() == f'GITHUB_TOKEN = "[REDACTED]"\nDATA = "{home}/data"\n'
    written = repr(files_in(folder))
    assert not [each for each in (TOKEN, "Gone4FromTheTree9", "InTheConfig77x", "OnlyInDotenv55") if each in written]

    write_files(
        folder, {"scripts/sums.toml": "[[turns]]\nactions = [{shell = 'sed -i s/-/+/ calc.py'}, {say = 'Done.'}]"}
    )
    shell_agents(
        tmp_path,
        peeks=f"git --no-pager log --all -p; cat '{project}/calc.py' {folder}/solution/*/calc.py; cp '{project}/calc.py' .",
        weakens="rm test_old.py; echo > test_add.py",
    )
    contenders = ["-a", "opencode:scripted/sums", "-a", "peeks", "-a", "weakens"]
    sessions = {session["agent"]: session for session in recorder_json("run", folder, *contenders, cwd=tmp_path)}
    outcomes = {agent: session["outcome"] for agent, session in sessions.items()}
    assert outcomes == {"opencode": "passed", "peeks": "failed", "weakens": "failed"}
    seen = recorder_json("show", sessions["peeks"]["id"])["steps"][-1]["output"]
    assert "return a - b" in seen and "a + b" not in seen


def test_an_imported_session_starts_from_the_commit_that_the_person_names(project, home, monkeypatch):
    git(project, "checkout", "calc.py")
    record(monkeypatch, WORK)
    monkeypatch.setenv("RECORDER_DB", str(home / "other.db"))
    recorder("import", home / ".local/share/opencode/opencode.db")
    assert "Name the one it started from with --commit" in refusal("task", "from", "last", home / "task")
    made = recorder_json("task", "from", "last", home / "task", "--commit", "HEAD~1", "--trust")
    assert made["report"]["sound"] and made["hidden_tests"] == ["test_add.py"], str(made)
    assert load_task(home / "task").start.hide == [project]
    assert "a - b" in (home / "task/workspace/calc.py").read_text() and TOKEN not in repr(files_in(home / "task"))
