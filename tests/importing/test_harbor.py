"""harbor_job/ is what Harbor 0.26.0 wrote for `nop` on three tasks, with its tracebacks and paths shortened."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support import recorder, recorder_json, write_files

JOB = Path(__file__).with_name("harbor_job")


def trajectory(at, prompt):
    call = {"tool_call_id": "1", "function_name": "bash", "arguments": {"command": "ls"}}
    steps = [
        {"step_id": 1, "source": "user", "message": prompt, "timestamp": f"2027-01-04T16:0{at}:00Z"},
        {"step_id": 2, "source": "agent", "message": "", "tool_calls": [call], "timestamp": f"2027-01-04T16:0{at}:05Z"},
    ]
    return json.dumps({"schema_version": "ATIF-v1.7", "agent": {"name": "x", "version": "1"}, "steps": steps})


@pytest.fixture
def trial(tmp_path):
    """Writes a trial like the one that failed its check, with changes."""

    def write(files=None, **changes):
        result = json.loads(next(JOB.glob("backport-patch*/result.json")).read_text()) | changes
        return write_files(tmp_path / "trial", {"result.json": json.dumps(result), **(files or {})})

    return write


def test_a_job_can_be_triaged_and_compared_and_imports_once():
    sessions = recorder_json("import", JOB)
    assert {session["task"]: (session["outcome"], session["cause"]) for session in sessions} == {
        "backport-patch": ("failed", "checks"),
        "no-image": ("error", "launch"),
        "no-reward": ("error", "check_error"),
    }
    assert len({session["batch"] for session in sessions}) == 1
    assert recorder_json("import", JOB) == []
    assert "is not refused with NotFound" in recorder("triage").stdout
    (nop,) = recorder_json("compare")["contenders"]
    assert (nop["errors"], nop["pass_rate"]) == (2, 0)
    assert sorted(session["cause"] for session in recorder_json("rescore")) == ["check_error", "checks", "launch"]


@pytest.mark.parametrize(
    ("exception", "reward", "verdict"),
    [
        ("ApiRateLimitError", 0, ("error", "rate_limit")),
        ("AgentAuthenticationError", None, ("error", "auth")),
        ("ApiOverloadedError", 0, ("error", "provider")),
        ("AgentTimeoutError", 0, ("failed", "timeout")),
        ("AgentTimeoutError", 1, ("passed", None)),
        ("ContextWindowExceededError", 0, ("failed", "limit")),
        ("VerifierTimeoutError", None, ("error", "check_error")),
    ],
)
def test_an_exception_gets_its_cause(trial, exception, reward, verdict):
    rewards = None if reward is None else {"rewards": {"reward": reward}}
    folder = trial(exception_info={"exception_type": exception}, verifier_result=rewards)
    (session,) = recorder_json("import", folder)
    assert (session["outcome"], session["cause"]) == verdict


def test_a_zero_from_a_verifier_without_its_tools_is_no_failure(trial):
    (session,) = recorder_json("import", trial({"verifier/test-stdout.txt": "test.sh: line 9: uv: command not found"}))
    assert (session["cause"], session["scores"]["reward"]["value"]) == ("check_error", None)


def test_the_steps_of_a_trial_join_and_its_totals_survive_a_rescore(trial):
    tokens = {"n_input_tokens": 100, "n_cache_tokens": 60, "n_output_tokens": 7, "cost_usd": 0.5}
    folder = trial(
        {f"steps/{name}/agent/trajectory.json": trajectory(n, name) for n, name in enumerate(["one", "two"])},
        step_results=[{"step_name": name, "agent_result": tokens} for name in ("one", "two")],
        agent_info={"name": "terminus-2", "version": "2", "model_info": {"provider": "acme", "name": "m1"}},
    )
    recorder("import", folder)
    recorder("rescore")
    session = recorder_json("show", "last")
    assert [(step["turn"], step["text"]) for step in session["steps"]] == [(1, "one"), (1, "ls"), (2, "two"), (2, "ls")]
    assert (session["agent"], session["model"]) == ("terminus-2", "acme/m1")
    assert [session["usage"][kind] for kind in ("input", "cache_read", "output", "cost_usd")] == [80, 120, 14, 1]


def test_a_damaged_trial_is_named_and_the_others_import(tmp_path):
    job = shutil.copytree(JOB, tmp_path / "job")
    write_files(job, {"bad/result.json": '{"trial_name": "bad", "task_name": 3}', "unfinished/config.json": "{}"})
    assert "bad/result.json is not as Harbor writes it" in recorder("import", job, status=1).stderr
    assert len(recorder_json("list")) == 3
