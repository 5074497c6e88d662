"""`run` checks: isolation, and whose fault it is when one breaks."""

import pytest

from recorder.running.attempt import RunOptions
from recorder.scoring.rescoring import rescore
from tests.scoring.support import ADDS, FIX, run_agents, run_one, values, verdict, write_task
from tests.support import processes_with


@pytest.mark.parametrize("no_sandbox", [False, True])
def test_what_a_check_writes_reaches_no_other_check(store, no_sandbox):
    vandal = 'rm calc.py "$TESTS/data"; mkdir new; touch "$TESTS/planted"; echo x > "$FEEDBACK"'
    intact = 'test -f calc.py -a -f "$TESTS/data" -a ! -e new -a ! -e "$TESTS/planted" -a ! -e "$FEEDBACK"'
    checks = [{"name": f"{n}", "run": run} for n, run in enumerate([vandal, intact, vandal + " ", intact + " "])]
    session = run_one(store, checks, files={"tests/data": ""}, options=RunOptions(no_sandbox=no_sandbox))
    assert list(values(session).values()) == [1, 1, 1, 1]


def test_a_check_has_no_keys_no_store_and_no_solution(store, tmp_path, monkeypatch):
    monkeypatch.setenv("ACME_API_KEY", "0123456789abcdef0123")
    monkeypatch.setenv("HARMLESS", "yes")
    checks = [
        {"name": "keys", "run": 'test -z "$ACME_API_KEY" -a "$HARMLESS" = yes'},
        {"name": "store", "run": f"test ! -s {store.path}"},
        {"name": "solution", "run": f'test ! -e "$TESTS/../solution" -a ! -e {tmp_path}/calc/solution'},
        {"name": "prints", "run": "cat config"},
    ]
    session = run_one(store, checks, files={"solution/solve.sh": FIX, "workspace/config": "k=0123456789abcdef0123"})
    assert verdict(session) == ("passed", None)
    assert session.scores["prints"].reason == "k=" + "*" * 20


def test_a_link_in_place_of_the_feedback_file_is_not_followed(store, tmp_path):
    (tmp_path / "private").write_text("not for the agent")
    checks = [
        {"name": "link", "run": f'ln -s {tmp_path}/private "$FEEDBACK"; false'},
        {"name": "pipe", "run": 'mkfifo "$FEEDBACK"; false'},
    ]
    assert [score.feedback for score in run_one(store, checks).scores.values()] == [None, None]


def test_checks_that_are_broken_whatever_the_agent_did_are_errors_and_the_others_go_on(store):
    checks = [
        {"name": "typo", "run": "no-such-program"},
        {"name": "lost", "run": 'sh "$TESTS/lost.sh"'},
        {"name": "syntax", "run": "if then"},
        {"name": "hangs", "run": "sleep 7351", "timeout_sec": 0.2},
        {"name": "floods", "run": "yes"},
        {"name": "crashes", "run": "kill -SEGV $$"},
        ADDS,
    ]
    session = run_one(store, checks)
    assert verdict(session) == ("error", "check_error")
    assert values(session) == {check["name"]: None for check in checks} | {"adds": 1}
    assert "did not finish in 0.2 s" in session.scores["hangs"].reason
    assert "printed more than" in session.scores["floods"].reason
    assert "no-such-program" in session.scores["typo"].reason
    assert not processes_with("7351")


def test_a_failing_check_outweighs_a_broken_one(store):
    assert verdict(run_one(store, [{"name": "typo", "run": "no-such-program"}, ADDS], "true")) == ("failed", "checks")


def test_an_agent_that_breaks_a_check_has_failed(store):
    checks = [{"name": "builds", "run": "./build.sh", "timeout_sec": 1}]
    task = write_task(checks, {"workspace/build.sh": "#!/bin/sh\nexit 1\n"})
    (task / "workspace/build.sh").chmod(0o755)
    sessions = run_agents(
        store,
        task,
        deletes="rm build.sh",
        deadlocks="sed -i 's/exit 1/sleep 600/' build.sh",
        feigns="sed -i 's/exit 1/exit 127/' build.sh",
    )
    for session in sessions.values():
        assert verdict(session) == ("failed", "checks")
        assert "works on the starting files" in session.scores["builds"].reason


def test_the_solution_is_the_control_where_the_starting_files_hang_too(store):
    files = {"workspace/wait.sh": "sleep 600", "solution/solve.sh": "echo true > wait.sh"}
    session = run_one(store, [{"name": "ends", "run": "sh wait.sh", "timeout_sec": 1}], "true", files)
    assert verdict(session) == ("failed", "checks")
    assert "works on the solution" in session.scores["ends"].reason


def test_a_test_that_cannot_import_its_library_is_broken_unless_the_solution_can(store):
    files = {"solution/solve.sh": "touch helper.py"}
    checks = [{"name": name, "run": f"python3 -c 'import {name}'"} for name in ("helper", "not_installed")]
    assert values(run_one(store, checks, "true", files)) == {"helper": 0, "not_installed": None}


def test_not_writing_the_script_that_was_asked_for_is_a_failure(store):
    checks = [{"name": "a", "run": "./hello.sh"}, {"name": "b", "run": "python3 hello.py"}]
    session = run_one(store, checks, "true", {"instruction.md": "Write hello.sh and hello.py."})
    assert values(session) == {"a": 0, "b": 0}


def test_a_bug_in_the_tests_is_no_failure_of_the_agents(store):
    files = {"tests/syntax.py": "def (", "tests/typo.py": "import os\nos.getcdw()", "tests/new.py": "open('new.txt')"}
    checks = [{"name": name, "run": f'python3 "$TESTS/{name}.py"'} for name in ("syntax", "typo", "new")]
    checks.append({"name": "piped", "run": "no-such-program | grep ."})
    assert values(run_one(store, checks, "true", files))["syntax"] is None
    session = run_one(store, checks, "true", {**files, "solution/solve.sh": "touch new.txt"})
    assert values(session) == {"syntax": None, "typo": None, "new": 0, "piped": None}


def test_feedback_survives_a_crash_that_the_agent_caused(store):
    check = {"name": "runs", "run": 'echo "It does not run." > "$FEEDBACK"; sh run.sh'}
    session = run_one(store, [check], "echo 'kill -SEGV $$' > run.sh", {"workspace/run.sh": ""})
    assert (session.scores["runs"].value, session.scores["runs"].feedback) == (0, "It does not run.")


def test_nothing_that_an_agent_leaves_behind_turns_its_failure_into_an_error(store):
    deep = "d" * 200
    checks = [ADDS, {"name": "scope", "scope": ["calc.py"]}, {"name": "forbid", "forbid": "x"}]
    sessions = run_agents(
        store,
        write_task(checks, {"tests/data": ""}),
        wipes="rm -rf ./* ./.[!.]*",
        locks="mkdir in; touch in/file; chmod 000 in/file in calc.py",
        pipes="rm calc.py; mkfifo calc.py",
        links="rm calc.py; ln -s calc.py calc.py; ln -s / root",
        swaps="rm calc.py; mkdir -p calc.py/inner",
        names="touch \"$(printf 'a\\377\\nb')\" ./-rf '*'",
        digs=f"for n in $(seq 30); do mkdir {deep} && cd -P {deep}; done; touch file; true",
        nests="mkdir -p $(printf 'd/%.0s' $(seq 1200)) && cd $(printf 'd/%.0s' $(seq 1200)) && touch file",
        kills="kill -INT $$",
    )
    assert {name: session.outcome for name, session in sessions.items()} == dict.fromkeys(sessions, "failed")
    again = rescore(store, force=True, jobs=1)
    assert (len(again.sessions), again.flips) == (9, [])
