"""Scoring stored sessions again: what is reused, what is kept, and what is said."""

import os
import shutil
from pathlib import Path

import pytest

from recorder.scoring.rescoring import rescore
from recorder.sharing.bundle_import import import_bundle
from recorder.sharing.export import export
from recorder.sharing.selection import Contents
from recorder.store import Store
from recorder.store.scores import score_history
from recorder.store.sessions import load_session
from tests.scoring.support import ADDS, FIX, run_agents, run_one, values, verdict, write_task
from tests.support import git, recorder, recorder_json, refusal, write_files

KEY = "ghp_" + "aB3dE5fG7hJ9kL1mN3pQ5rS7tU9vW1xY3zA5"
STAMP = {"name": "stamp", "run": "date +%s%N"}  # its reason is new each time that it really runs


def rescored(store, *ids, **options):
    (session,) = rescore(store, ids, **options).sessions
    return session


def test_a_result_is_reused_until_something_that_it_depends_on_changes(store, tmp_path, monkeypatch):
    tools = write_files(tmp_path / "bin", {"tool": "1"})
    monkeypatch.setenv("PATH", f"{tools}:{os.environ['PATH']}")
    stamps = [run_one(store, [STAMP], files={"tests/data": "1"}).scores["stamp"].reason]

    def ran_again(**options):
        stamps.append(rescored(store, **options).scores["stamp"].reason)
        return stamps[-1] != stamps[-2]

    assert not ran_again()
    write_task([{**STAMP, "required": False, "correction": "Again."}, ADDS], {"workspace/calc.py": "unrelated"})
    assert not ran_again()
    assert ran_again(force=True) and not ran_again()
    write_task([STAMP], {"tests/data": "2"})
    assert ran_again() and not ran_again()
    write_files(tools, {"tool": "22"})
    assert ran_again() and not ran_again()
    write_task([{**STAMP, "run": "date +%s%N; true"}])
    assert ran_again()


def test_a_broken_check_is_tried_again_and_earlier_scores_stay(store, monkeypatch):
    check = {"name": "tool", "run": "${TOOL:-no-such-program}"}
    session = run_one(store, [check])
    monkeypatch.setenv("TOOL", "true")
    assert verdict(rescored(store)) == ("passed", None)
    write_task([{**check, "run": "if then"}])
    assert verdict(rescored(store)) == ("error", "check_error")
    assert [record.score.value for record in score_history(store, session.id)] == [None, 1, None]


def test_the_command_names_what_flipped_on_any_number_of_cores(store):
    task = write_task([ADDS])
    sessions = run_agents(store, task, neat=FIX, messy=f"{FIX}; touch litter", idle="true")
    assert "Rescored 3 sessions; 0 outcomes flipped." in recorder("rescore").stdout
    write_task([{**ADDS, "run": ADDS["run"] + " && test ! -e litter"}])
    printed = recorder("rescore", "-j", 2).stdout
    (line,) = (line for line in printed.splitlines() if "->" in line)
    assert sessions["messy"].short_id in line and "passed -> failed; adds: passed -> failed" in line
    assert "adds: 1 passed, 2 failed" in printed and "1 outcome flipped" in printed
    assert rescore(store, jobs=1, force=True).flips == []


def test_checks_come_from_the_option_then_the_folder_then_the_store(store):
    run_one(store, [ADDS])
    stricter = write_task([{"name": "never", "run": "false"}], name="stricter")
    assert values(rescored(store, task=stricter)) == {"never": 0}
    write_task([{**ADDS, "name": "renamed"}], {"workspace/calc.py": "the files come from the store"})
    assert values(rescored(store)) == {"renamed": 1}
    shutil.rmtree("calc")
    assert values(rescored(store, force=True)) == {"adds": 1}


def test_a_session_with_another_prompt_is_skipped_unless_it_is_named(store):
    session = run_one(store, [ADDS])
    write_task([{"name": "never", "run": "false"}], {"instruction.md": "Do something else."})
    assert "another prompt" in recorder("rescore").stderr
    assert load_session(store, session.id).outcome == "passed"
    assert rescored(store, session.id).outcome == "failed"


def test_an_added_check_decides_only_where_there_is_no_other(store):
    checked, bare = run_one(store, [ADDS]), run_agents(store, write_task([], name="bare"), agent=FIX)["agent"]
    assert bare.outcome is None
    by_id = {session.id: session for session in rescore(store, check="false", jobs=1).sessions}
    assert (by_id[checked.id].outcome, values(by_id[checked.id])) == ("passed", {"adds": 1, "false": 0})
    assert verdict(by_id[bare.id]) == ("failed", "checks")
    assert rescored(store, bare.id, check="test -f calc.py").outcome == "passed"
    assert rescore(store, jobs=1).flips == []


def test_steps_are_derived_again(store):
    session = run_one(store, [ADDS])
    store.db.execute("UPDATE steps SET text = 'from an older parser', files = NULL")
    rescore(store)
    assert load_session(store, session.id).steps == session.steps


def test_one_bad_task_file_costs_only_its_own_sessions(store):
    broken, sound = run_one(store, [ADDS]), run_agents(store, write_task([ADDS], name="sound"), agent=FIX)["agent"]
    Path("calc/task.toml").write_text("[[checks]]\nnmae = 'x'")
    result = rescore(store, jobs=1)
    assert [session.id for session in result.sessions] == [sound.id]
    assert [(each.id, "nmae" in each.reason) for each in result.skipped] == [(broken.id, True)]
    assert load_session(store, broken.id).scores == broken.scores


def test_bad_input_gets_one_line(store):
    run_one(store, [ADDS])
    assert "recorder list" in refusal("rescore", "ffffffffffff")
    assert "absent" in refusal("rescore", "--task", "absent")
    assert "--check is empty" in refusal("rescore", "--check", " ", status=2)


def test_a_recorded_session_borrows_ignored_files_or_rebuilds_them(store, tmp_path):
    project = write_files(
        tmp_path / "project", {".gitignore": "deps/\n.env\n", "deps/lib": "1", ".env": "A=1", "a": ""}
    )
    git(project, "init")
    recorder("record", "--", "sh", "-c", "echo done > a", cwd=project)
    (project / "a").write_text("changed since")
    check = "grep -q done a && test -f deps/lib -a ! -e .env && { echo 2 > deps/lib; true; }"
    assert rescored(store, check=check).outcome == "passed"
    assert (project / "deps/lib").read_text() == "1"
    shutil.rmtree(project)
    lacking = rescored(store, check="test -f deps/lib").scores["test -f deps/lib"]
    assert lacking.value is None and "--setup" in lacking.reason
    assert (
        values(rescored(store, check="test -f deps/lib", setup="mkdir deps; touch deps/lib"))["test -f deps/lib"] == 1
    )
    assert values(rescored(store, check="false", setup="exit 3"))["false"] is None


@pytest.mark.parametrize("place", ["runs.db", "runs/store.db"])
def test_a_store_among_the_ignored_files_is_not_lent(tmp_path, place):
    project = write_files(tmp_path / "project", {".gitignore": "runs*\ndeps\n", "deps": ""})
    recorder("--db", place, "record", "--", "true", cwd=project)
    (session,) = recorder_json("--db", place, "rescore", "--check", "ls", cwd=project)
    assert session["scores"]["ls"]["reason"] == "deps"


@pytest.fixture
def elsewhere(store, tmp_path):
    """Sends a session through a bundle to another store, and returns that."""
    with Store(tmp_path / "other.db") as other:

        def send(session, workspace=True):
            export(store, [session.id], "bundle", tmp_path / "sent", Contents(workspace=workspace))
            import_bundle(other, tmp_path / "sent")
            return other

        yield send


def test_nothing_runs_on_an_imported_session_without_trust(store, elsewhere):
    live = run_one(store, [STAMP, ADDS])
    other = elsewhere(live)
    for more in ([], ["--check", "true"], ["--task", "calc"], ["--no-sandbox", "--force"]):
        assert "--trust" in refusal("rescore", "--db", other.path, *more)
    (trusted,) = recorder_json("rescore", "--db", other.path, "--trust", "--force")
    assert trusted["outcome"] == "passed" and trusted["scores"]["stamp"]["reason"] != live.scores["stamp"].reason


def test_checks_that_run_no_code_need_no_trust(store, elsewhere):
    other = elsewhere(run_one(store, [ADDS]))
    assert values(rescored(other, task=write_task([{"name": "no plus", "forbid": r"\+"}]))) == {"no plus": 0}


def test_the_authors_verdict_stands_where_the_workspace_was_left_out(store, elsewhere):
    session = rescored(elsewhere(run_one(store, [ADDS]), workspace=False), trust=True, task=Path("calc"))
    assert (session.outcome, values(session)) == ("passed", {"adds": 1})


def test_what_a_bundle_withheld_is_rebuilt_or_else_the_authors_verdict_stands(store, elsewhere):
    checks = [{"name": "deps", "run": "test -f deps/lib"}, {"name": "git", "run": "test -d .git"}]
    setup = {"setup": "mkdir -p deps; touch deps/lib"}
    other = elsewhere(run_one(store, checks, "git init", {"workspace/.gitignore": "deps/"}, workspace=setup))
    for _ in range(2):
        session = rescored(other, trust=True)
        assert (session.outcome, values(session)) == ("passed", {"deps": 1, "git": 1, "git (without ignored files)": 0})
    assert session.scores["git (without ignored files)"].reason.startswith("Taken without .git, deps")


def test_the_authors_verdict_stands_where_secrets_were_removed(store, elsewhere):
    check = {"name": "whole", "run": "test $(tr -cd 'a-zA-Z0-9_' < token | wc -c) = 40"}
    other = elsewhere(run_one(store, [check], f"echo {KEY} > token"))
    session = rescored(other, trust=True)
    assert (session.outcome, values(session)) == ("passed", {"whole": 1, "whole (over redacted files)": 0})
    assert rescored(other, trust=True, check="false").outcome == "passed"
