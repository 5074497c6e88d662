"""Corrections, and checks between turns."""

from recorder.model.session import Lineage
from recorder.scoring.rescoring import rescore
from recorder.store.scores import score_history
from recorder.store.sessions import save_session
from tests.scoring.support import ADDS, FIX, run_agents, run_one, values, verdict, write_task
from tests.support import recorder

CORRECTING = {
    "name": "adds",
    "run": "grep -q 'a + b' calc.py || { echo hidden; echo 'It {subtracts}.' > \"$FEEDBACK\"; false; }",
    "correction": "Not yet: {feedback}",
}
LEARNS = f"if grep -q 'Not yet'; then {FIX}; fi"


def test_a_correction_holds_the_feedback_and_never_the_output(store):
    task = write_task([CORRECTING], agent={"max_corrections": 2})
    sessions = run_agents(store, task, right=FIX, learns=LEARNS, never="true")
    assert [(s.outcome, s.first_try, s.corrections) for s in sessions.values()] == [
        ("passed", True, 0),
        ("passed", False, 1),
        ("failed", False, 2),
    ]
    assert sessions["learns"].turns[1].prompt == "Not yet: It {subtracts}."
    history = score_history(store, sessions["learns"].id)
    assert [(record.turn, record.score.value) for record in history] == [(1, 0), (2, 1)]


def test_a_broken_check_sends_no_correction(store):
    session = run_one(store, [{"name": "typo", "run": "no-such-program", "correction": "Fix it."}])
    assert (verdict(session), session.corrections) == (("error", "check_error"), 0)
    assert len(score_history(store, session.id)) == 1


def test_rescoring_works_out_the_first_try_again_and_invents_no_correction(store):
    run_one(store, [CORRECTING], LEARNS)

    def rescored(check):
        write_task([{**CORRECTING, "run": check}], agent={"max_corrections": 5})
        (session,) = rescore(store).sessions
        return session.outcome, session.first_try, session.corrections

    assert rescored("test -f calc.py") == ("passed", True, 1)
    assert rescored("grep -q 'a - b' calc.py") == ("failed", True, 1)
    assert rescored("false") == ("failed", False, 1)


def test_each_check_sees_the_work_as_it_was_after_its_turn(store):
    seen = "def seen(session): return True, f'{len(session.turns)} {[file.path for file in session.files]}'"
    checks = [
        {"name": "early", "run": "test -f one -a ! -f two", "after_turn": 1},
        {"name": "early scope", "scope": ["one"], "after_turn": 1},
        {"name": "early lines", "max_lines": 1, "after_turn": 1},
        {"name": "seen", "python": "tests/seen.py:seen", "after_turn": 1},
        {"name": "late", "run": "test -f two"},
    ]
    files = {"instruction.md": "one", "tests/seen.py": seen}
    live = run_one(store, checks, 'echo x > "$(cat)"', files, turns=[{"prompt": "two"}])
    assert set(values(live).values()) == {1} and live.scores["seen"].reason == "1 ['one']"
    assert rescore(store, force=True).sessions[0].scores == live.scores


def test_checks_of_turns_that_never_came_do_not_turn_a_failure_into_an_error(store):
    session = run_one(store, [ADDS], "sleep 600", turns=[{"prompt": "More."}], agent={"timeout_sec": 0.2})
    assert (verdict(session), values(session)) == (("failed", "timeout"), {"adds": None})


def test_a_fork_is_judged_on_the_whole_work_and_keeps_its_verdict_without_its_parent(store):
    checks = [ADDS, {"name": "scope", "scope": ["calc.py"]}, {"name": "lines", "max_lines": 2}]
    parent = run_one(store, checks, "echo x > litter")
    fork = run_one(store, checks, FIX, {"workspace/litter": "x\n"})
    assert verdict(fork) == ("passed", None)
    fork.origin, fork.lineage = "fork", Lineage(parent=parent.id, step=2)
    save_session(store, fork)
    assert values(rescore(store, [fork.id]).sessions[0]) == {"adds": 1, "scope": 0, "lines": 0}
    recorder("delete", parent.id)
    result = rescore(store)
    assert result.flips == [] and "was forked" in result.not_run[fork.id]["scope"]
