"""harbor_job/ is what Harbor 0.26.0 wrote for `nop` on three tasks, with its tracebacks and paths shortened."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support import recorder, recorder_json, write_files

JOB = Path(__file__).with_name("harbor_job")


def turn(at, prompt, **more):
    call = {"tool_call_id": "1", "function_name": "bash", "arguments": {"command": "ls"}}
    return [
        {"source": "user", "message": prompt, "timestamp": f"2027-01-04T16:0{at}:00Z", **more},
        {"source": "agent", "message": "", "tool_calls": [call], "timestamp": f"2027-01-04T16:0{at}:05Z", **more},
    ]


def trajectory(steps, **more):
    return json.dumps({"schema_version": "ATIF-v1.7", "agent": {"name": "x", "version": "1"}, "steps": steps, **more})


def steps_of(*names, **each):
    return [{"step_name": name, "verifier_result": {"rewards": {"reward": 0}}, **each} for name in names]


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
        ("Timeout", 0, ("error", "provider")),
        ("BudgetExceededError", 0, ("error", "rate_limit")),
        ("ModelNotFoundError", None, ("error", "provider")),
        ("AgentSetupTimeoutError", None, ("error", "launch")),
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
        {f"steps/{name}/agent/trajectory.json": trajectory(turn(n, name)) for n, name in enumerate(["one", "two"])},
        step_results=steps_of("one", "two", agent_result=tokens),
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


@pytest.mark.parametrize(("valid", "verdict"), [(True, ("failed", "agent_crash")), (False, ("error", "launch"))])
def test_an_unknown_exception_counts_as_harbor_counts_it(trial, valid, verdict):
    folder = trial(exception_info={"exception_type": "KeyError", "policy": {"has_valid_reward": valid}})
    (session,) = recorder_json("import", folder)
    assert (session["outcome"], session["cause"]) == verdict


def test_a_trial_that_was_not_to_be_verified_has_no_outcome(trial):
    (session,) = recorder_json("import", trial(config={"verifier": {"disable": True}}, verifier_result=None))
    assert (session["outcome"], session["scores"]) == (None, {})


def test_a_mean_that_leaves_out_a_broken_step_is_no_pass(trial):
    passed = {"rewards": {"reward": 1}}
    broken = {"step_name": "two", "exception_info": {"exception_type": "RewardFileNotFoundError"}}
    folder = trial(step_results=[*steps_of("one", verifier_result=passed), broken], verifier_result=passed)
    (session,) = recorder_json("import", folder)
    assert (session["outcome"], session["cause"]) == ("error", "check_error")


def test_a_trajectory_is_followed_into_its_continuations(trial):
    def part(steps, tokens, following):
        return trajectory(steps, final_metrics={"total_prompt_tokens": tokens}, continued_trajectory_ref=following)

    files = {
        "agent/trajectory.json": part(turn(0, "one"), 10, "trajectory.cont-1.json"),
        "agent/trajectory.cont-1.json": part(turn(1, "one", is_copied_context=True) + turn(2, "two"), 25, None),
    }
    recorder("import", trial(files))
    session = recorder_json("show", "last")
    assert [step["text"] for step in session["steps"]] == ["one", "ls", "two", "ls"]
    assert session["usage"]["input"] == 25 and session["notes"] == []


@pytest.mark.parametrize("reference", ["trajectory.json", "../other.json", "gone.json"])
def test_a_continuation_is_only_another_file_beside_it(trial, reference):
    first = trajectory(turn(0, "one"), continued_trajectory_ref=reference)
    (session,) = recorder_json(
        "import", trial({"agent/trajectory.json": first, "other.json": trajectory(turn(1, "x"))})
    )
    assert session["measures"]["tool_calls"] == 1 and "another file" in session["notes"][0]


def test_a_resumed_conversation_counts_each_step_once(trial):
    one, two = (turn(n, name, metrics={"prompt_tokens": 10}) for n, name in enumerate(["one", "two"]))
    folder = trial(
        {"steps/one/agent/trajectory.json": trajectory(one), "steps/two/agent/trajectory.json": trajectory(one + two)},
        step_results=steps_of("one", "two"),
        config={"agent": {"resume_trajectory": True}},
    )
    recorder("import", folder)
    session = recorder_json("show", "last")
    assert [step["text"] for step in session["steps"]] == ["one", "ls", "two", "ls"]
    assert session["usage"]["input"] == 20


def test_skills_and_mcp_servers_make_another_configuration(trial):
    agents = [{}, {"skills": [], "mcp_servers": []}, {"skills": ["review"]}, {"mcp_servers": [{"name": "docs"}]}]
    plain, empty, *others = (
        recorder_json("import", trial(id=str(n), config={"agent": agent}))[0]["agent_config"]
        for n, agent in enumerate(agents)
    )
    assert plain == empty and len({plain, *others}) == 3
