import pytest

from recorder.running.attempt import RunOptions
from tests.scoring.support import FIX, run_agents, run_one, values, verdict, write_task

ABOUT_THE_SESSION = """
import re
from recorder.model.score import Score

def yes(session): return session.files[0].path == "calc.py"
def half(session): return 0.5, f"{session.agent} took {len(session.turns)} turn"
def full(session): return Score(value=0, reason="no", feedback="try again")
def leaves_a_mark(session):
    print("noise")
    seen, re.mark = hasattr(re, "mark"), True
    return not seen
def looks_for_the_mark(session): return leaves_a_mark(session)
def raises(session): return session.steps[99]
def hangs(session):
    while True: pass
def exits(session): raise SystemExit(0)
def forgets(session): pass
def too_much(session): return 7
"""


def checks_for(file, names, **more):
    return [{"name": name, "python": f"tests/{file}:{name}", **more} for name in names.split()]


@pytest.mark.parametrize("prelude", ["", "import os"], ids=["without files", "with files"])
def test_what_a_function_may_return_and_how_it_may_break(store, prelude):
    checks = checks_for("habits.py", "yes half full leaves_a_mark looks_for_the_mark raises exits forgets too_much")
    checks += checks_for("habits.py", "hangs", timeout_sec=0.3) + checks_for("habits.py", "misspelt")
    checks += checks_for("absent.py", "absent") + checks_for("bad.py", "bad")
    session = run_one(store, checks, files={"tests/habits.py": prelude + ABOUT_THE_SESSION, "tests/bad.py": "def ("})
    assert list(values(session).values()) == [1, 0.5, 0, 1, 1] + [None] * 8
    reasons = {name: score.reason for name, score in session.scores.items()}
    assert reasons["half"] == "agent took 1 turn"
    assert "IndexError at habits.py:13" in reasons["raises"]
    assert "did not finish in 0.3 s" in reasons["hangs"]
    assert "no file tests/absent.py" in reasons["absent"]
    assert session.scores["full"].feedback == "try again"


@pytest.mark.parametrize("no_sandbox", [False, True])
def test_a_function_may_run_the_agents_code_and_blame_it_for_a_crash(store, no_sandbox):
    files = {
        "tests/sums.py": "from expected import THREE\ndef adds(session):\n    import calc\n    return calc.add(1, 2) == THREE",
        "tests/expected.py": "THREE = 3",
    }
    sessions = run_agents(
        store,
        write_task(checks_for("sums.py", "adds"), files),
        RunOptions(no_sandbox=no_sandbox),
        right=FIX,
        crashes="echo 'import os; os._exit(0)' > calc.py",
        shadows="echo 'THREE = -1' > expected.py; echo 'raise SystemExit' > json.py",
    )
    assert [verdict(session) for session in sessions.values()] == [("passed", None)] + [("failed", "checks")] * 2
    assert "the agent broke it" in sessions["crashes"].scores["adds"].reason


def test_a_function_is_confined(store, tmp_path, monkeypatch):
    monkeypatch.setenv("ACME_API_KEY", "0123456789abcdef0123")
    source = f"""
import os
def confined(session):
    open("/tmp/{tmp_path.name}-mark", "w").close()
    return "ACME_API_KEY" not in os.environ and not os.path.exists({str(tmp_path / "recorder.toml")!r})
"""
    assert values(run_one(store, checks_for("c.py", "confined"), files={"tests/c.py": source})) == {"confined": 1}
    assert not (tmp_path / f"/tmp/{tmp_path.name}-mark").exists()


def test_a_function_remembers_nothing_of_the_session_before(store):
    source = "seen = []\ndef first(session):\n    seen.append(session.id)\n    return len(seen) == 1"
    task = write_task(checks_for("c.py", "first"), {"tests/c.py": source})
    assert [values(each) for each in run_agents(store, task, one=FIX, two=FIX).values()] == [{"first": 1}] * 2
