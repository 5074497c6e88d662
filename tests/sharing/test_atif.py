import json

import pytest

from recorder.importing import import_paths
from recorder.sharing.atif import to_atif
from recorder.store.sessions import load_session
from tests.logs_support import SAMPLES


def session_from(store, path):
    (session,) = import_paths(store, [path]).sessions
    return load_session(store, session.id)


def test_the_shape_that_atif_requires(store):
    trajectory = to_atif(session_from(store, SAMPLES / "claude/delegating"))
    steps = trajectory["steps"]
    assert [step["step_id"] for step in steps] == list(range(1, len(steps) + 1))
    assert (steps[1]["reasoning_content"], steps[1]["message"]) == ("Look first.", "I will read it.")
    assert steps[1]["tool_calls"][0]["tool_call_id"] == steps[1]["observation"]["results"][0]["source_call_id"]
    (subagent,) = trajectory["subagent_trajectories"]
    assert steps[-2]["observation"]["results"][0]["subagent_trajectory_ref"] == [
        {"trajectory_id": subagent["trajectory_id"]}
    ]
    assert trajectory["final_metrics"]["total_prompt_tokens"] == 6700 + 26400


@pytest.mark.parametrize(
    "sample", ["claude/delegating", "claude/session.jsonl", "codex/faults", "codex/session.jsonl", "claude/retried"]
)
def test_it_reads_back_as_the_same_session(sample, store, tmp_path):
    session = session_from(store, SAMPLES / sample)
    (tmp_path / "trajectory.json").write_text(json.dumps(to_atif(session)))
    assert import_paths(store, [tmp_path]).known == 1
    store.db.execute("DELETE FROM sessions")
    again = session_from(store, tmp_path)
    compared = {"kind", "tool", "arguments", "output", "ok", "fault", "exit_code", "http_status", "subagent", "turn"}
    assert [step.model_dump(include=compared) for step in again.steps] == [
        step.model_dump(include=compared) for step in session.steps
    ]
    assert again.usage.model_dump(exclude={"cost_source"}) == session.usage.model_dump(exclude={"cost_source"})
    assert (again.agent, again.model, again.prompt) == (session.agent, session.model, session.prompt)


def test_a_session_without_steps_still_has_one(store):
    session = session_from(store, SAMPLES / "pi/session.jsonl").model_copy(update={"steps": []})
    assert [step["source"] for step in to_atif(session)["steps"]] == ["system"]
