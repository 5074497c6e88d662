import json

import pytest

from recorder.importing import import_paths
from recorder.sharing.atif import to_atif
from recorder.store.sessions import load_session
from tests.logs_support import SAMPLES
from tests.support import write_files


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


def untimed(*steps, **more):
    steps = [{"source": "system", "message": "Be good."}, {"source": "user", "message": "Go."}, *steps]
    return json.dumps({"schema_version": "ATIF-v1.7", "agent": {"name": "a", "version": "1"}, "steps": steps, **more})


def test_runs_with_no_ids_that_begin_alike_stay_apart(store, tmp_path):
    write_files(tmp_path, {f"{word}.json": untimed({"source": "agent", "message": word}) for word in ("yes", "no")})
    assert len(import_paths(store, [tmp_path]).sessions) == 2


def test_results_with_no_call_and_parts_in_other_files(store, tmp_path):
    acted = {"source": "agent", "message": "ls", "observation": {"results": [{"content": "a"}, {"content": "b"}]}}
    write_files(tmp_path, {"t.json": untimed(acted, continued_trajectory_ref="t.cont-1.json")})
    (session,) = import_paths(store, [tmp_path]).sessions
    assert [(step.tool, step.output) for step in load_session(store, session.id).steps[2:]] == [("action", "a\nb")]
    assert "in another file" in session.notes[0]


def test_numbers_as_python_writes_them_and_output_after_the_json(store, tmp_path):
    metrics = {"prompt_tokens": 50.0, "logprobs": [float("-inf")]}
    write_files(tmp_path, {"t.json": untimed({"source": "agent", "message": "Done.", "metrics": metrics}) + "\nbye\n"})
    (session,) = import_paths(store, [tmp_path]).sessions
    assert (session.usage.input, session.notes) == (50, [])
