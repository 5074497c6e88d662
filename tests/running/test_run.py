"""`recorder run` from end to end, with shell commands standing in as agents unless a test says Opencode."""

import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

from tests.agents_support import need_agent
from tests.support import (
    RECORDER,
    files_in,
    git,
    need_sandbox,
    processes_with,
    recorder,
    recorder_json,
    refusal,
    shell_agents,
    wait_until,
    write_files,
)

TASK = {
    "instruction.md": "Fix add() in calc.py.",
    "task.toml": '[[checks]]\nname = "adds"\nrun = \'sh "$TESTS/adds.sh"\'\n',
    "workspace/calc.py": "def add(a, b):\n    return a - b\n",
    "workspace/notes.txt": "draft\r\n",
    "tests/adds.sh": "grep -q 'a + b' calc.py",
    "solution/solve.sh": "sed -i 's/a - b/a + b/' calc.py",
}
FIX = "sed -i 's/a - b/a + b/' calc.py"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    need_sandbox()
    write_files(tmp_path / "calc", TASK)
    monkeypatch.chdir(tmp_path)


def changed(step_or_session):
    return [(file["path"], file["added"], file["removed"]) for file in step_or_session["files"]]


def test_opencode_reads_edits_uses_the_shell_and_answers_then_is_rescored_without_it(tmp_path, monkeypatch):
    need_agent("opencode")
    script = """[[turns]]
    actions = [
      { think = "Look first.", read = "calc.py" },
      { edit = { path = "calc.py", old = "a - b", new = "a + b" } },
      { shell = "sed -i s/draft/final/ notes.txt" },
      { shell = "mv notes.txt done.txt" },
      { say = "Fixed." },
    ]"""
    write_files("calc", {"scripts/fixes.toml": script})
    (live,) = recorder_json("run", "calc", "-a", "opencode:scripted/fixes")
    session = recorder_json("show", live["id"][:6])
    assert (session["outcome"], session["scripted"], session["exit_code"]) == ("passed", True, 0)
    assert [(step["tool"] or step["kind"], changed(step), step["attribution"]) for step in session["steps"]] == [
        ("prompt", [], "exact"),
        ("reasoning", [], "exact"),
        ("read", [], "exact"),
        ("edit", [("calc.py", 1, 1)], "exact"),
        ("bash", [("notes.txt", 1, 1)], "exact"),
        ("bash", [("done.txt", 1, 0), ("notes.txt", 0, 1)], "exact"),
        ("text", [], "exact"),
    ]
    review = recorder("show", "last").stdout
    assert all(part in review for part in ("Fix add()", "a script, not a model", "+    return a + b", "✓ adds"))
    assert "+final" in recorder("diff", "last", "--step", "5").stdout
    assert "Fixed." in recorder("replay", "last", "--step", "7", start_new_session=True).stdout
    recorder("checkout", "last", "after-edit", "--step", "4")
    assert (tmp_path / "after-edit/notes.txt").read_bytes() == b"draft\r\n"
    assert "a + b" in (tmp_path / "after-edit/calc.py").read_text()

    monkeypatch.setenv("RECORDER_CACHE", str(tmp_path / "no-agents"))
    write_files("calc", {"workspace/calc.py": "changed since"})
    assert recorder_json("rescore", "--force")[0]["scores"] == live["scores"]
    write_files(
        "calc", {"task.toml": TASK["task.toml"] + '[[checks]]\nname = "keeps-notes"\nrun = "test -e notes.txt"'}
    )
    (again,) = recorder_json("rescore")
    assert (again["outcome"], again["scores"]["adds"]["value"], again["scores"]["keeps-notes"]["value"]) == (
        "failed",
        1,
        0,
    )


@pytest.mark.parametrize("sandbox", [[], ["--no-sandbox"]])
def test_the_oracle_passes_and_doing_nothing_fails(sandbox):
    sessions = recorder_json("run", "calc", "-a", "oracle", "-a", "nop", *sandbox)
    assert {(s["agent"], s["outcome"], s["cause"]) for s in sessions} == {
        ("oracle", "passed", None),
        ("nop", "failed", "checks"),
    }
    assert all(session["usage"]["cost_usd"] is None for session in sessions)


def test_a_correction_is_sent_and_later_turns_follow():
    toml = '[[turns]]\nprompt = "Now the notes."\n' + TASK["task.toml"] + 'after_turn = 1\ncorrection = "It subtracts."'
    write_files("calc", {"task.toml": toml})
    shell_agents(".", slow=f"tee -a prompts | grep -q subtracts && {FIX}; echo >> prompts")
    (session,) = recorder_json("run", "calc", "-a", "slow")
    assert (session["outcome"], session["first_try"], session["corrections"]) == ("passed", False, 1)
    assert [(turn["task_turn"], turn["correction"]) for turn in session["turns"]] == [(1, False), (1, True), (2, False)]
    assert "+Now the notes." in recorder("diff", "last", "--step", "6").stdout


@pytest.mark.parametrize("sandbox", [[], ["--no-sandbox"]])
@pytest.mark.parametrize("finder", [False, True], ids=["pth", "finder"])
def test_a_prompt_on_a_project_with_an_editable_install_checks_the_copy(tmp_path, sandbox, finder):
    project = write_files(tmp_path / "my project", {"src/calc/__init__.py": "SIGN = '-'\n", ".env": "KEY=secret"})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project / ".venv"], check=True)
    (packages,) = project.glob(".venv/lib/*/site-packages")
    hook = (
        f"import sys, os\nMAPPING = {{'calc': '{project}/src/calc'}}\nsys.path.append(os.path.dirname(MAPPING['calc']))"
    )
    install = (
        {"e.pth": "import __editable___finder", "__editable___finder.py": hook}
        if finder
        else {"e.pth": f"{project}/src\n"}
    )
    write_files(packages, install)
    shell_agents(".", fixer="test ! -e .env && sed -i s/-/+/ src/calc/__init__.py")
    before = files_in(project)
    check = """.venv/bin/python -c 'import calc; assert calc.SIGN == "+"'"""
    sessions = recorder_json(
        "run", "--prompt", "Fix it.", "--workspace", project, "--check", check, "-a", "fixer", "-a", "nop", *sandbox
    )
    assert {(s["agent"], s["outcome"]) for s in sessions} == {("fixer", "passed"), ("nop", "failed")}
    assert files_in(project) == before
    if not sandbox:
        shutil.rmtree(project)
        assert {(s["agent"], s["outcome"]) for s in recorder_json("rescore", "--force")} == {
            ("fixer", "passed"),
            ("nop", "failed"),
        }


def test_a_start_from_git_has_no_later_commits_and_its_setup_runs_once(tmp_path):
    source = write_files(tmp_path / "source", {"file": "first", ".gitignore": "built"})
    git(source, "init")
    git(source, "add", ".")
    git(source, "commit", "-m", "Start")
    commit = git(source, "rev-parse", "--short", "HEAD").strip()
    write_files(source, {"file": "the answer"})
    git(source, "commit", "-am", "Answer")
    answer = git(source, "rev-parse", "HEAD").strip()
    toml = f'[workspace]\ngit = "../source"\ncommit = "{commit}"\nsetup = "date +%N > built"\n'
    write_files("old", {"instruction.md": "Go on.", "task.toml": toml})
    shell_agents(
        ".",
        looks=f"git cat-file -e {answer} 2>/dev/null && echo leaked; git log --all --format=%s; cat file built; echo x >> built",
    )
    outputs = []
    for _ in range(2):
        recorder("run", "old", "-a", "looks")
        session = recorder_json("show", "last")
        outputs.append(session["steps"][-1]["output"])
    assert outputs[0] == outputs[1]
    assert outputs[0].startswith("Start\nfirst")
    assert session["files"] == []
    assert "built" in session["notes"][0]


@pytest.mark.parametrize("sandbox", [[], ["--no-sandbox"]])
@pytest.mark.parametrize("ending", ["timeout", "exit", "interrupt", "interrupt-workers"])
def test_no_descendant_outlives_a_run(sandbox, ending):
    duration = f"601.{os.getpid()}"
    last = "sleep 0.3" if ending == "exit" else f"sleep {duration}"
    shell_agents(".", spawner=f"(env -i setsid sleep {duration} &); {last}")
    options = {"timeout": ["--timeout", "1"], "interrupt-workers": ["-n", "2", "-j", "2"]}.get(ending, [])
    run = subprocess.Popen(
        [RECORDER, "run", "calc", "-a", "spawner", *options, *sandbox], stderr=subprocess.PIPE, text=True
    )
    if ending.startswith("interrupt"):
        wait_until(lambda: len(processes_with(duration)) == (4 if options else 2))
        run.send_signal(signal.SIGINT)
    assert "Traceback" not in run.communicate()[1]
    assert run.returncode == (130 if ending.startswith("interrupt") else 0)
    wait_until(lambda: not processes_with(duration), timeout=2)
    causes = {session["cause"] for session in recorder_json("list")}
    assert causes == {{"timeout": "timeout", "exit": "checks"}.get(ending, "interrupted")}


def test_what_would_stop_a_run_is_refused_before_anything_is_stored(monkeypatch, tmp_path):
    assert "Did you mean 'opencode'" in refusal("run", "calc", "-a", "opencod")
    assert "-a" in refusal("run", "calc", status=2)
    assert "either" in refusal("run", "calc", "--prompt", "x", "-a", "nop", status=2)
    monkeypatch.setenv("RECORDER_CACHE", str(tmp_path / "no-agents"))
    assert "recorder agents install opencode" in refusal("run", "calc", "-a", "nop", "-a", "opencode:some/model")
    write_files("calc", {"task.toml": "[agent]\ntimeout_secs = 3"})
    line = refusal("run", "calc", "-a", "nop")
    assert all(part in line for part in ("task.toml", "timeout_secs", "'timeout_sec'"))
    assert recorder_json("list") == []


def test_without_a_sandbox_only_no_sandbox_runs_and_such_sessions_can_be_rescored(monkeypatch, tmp_path):
    broken = write_files(tmp_path / "bin", {"bwrap": "#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1"})
    (broken / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", f"{broken}:{os.environ['PATH']}")
    line = refusal("run", "calc", "-a", "oracle")
    assert "No permissions" in line
    assert "--no-sandbox" in line
    recorder("run", "calc", "-a", "oracle", "--no-sandbox")
    assert json.loads(recorder("rescore", "--force", "--json").stdout)[0]["outcome"] == "passed"
