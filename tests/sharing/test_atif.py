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


def imported(store, tmp_path, *steps, **more):
    return session_from(store, write_files(tmp_path, {"t.json": untimed(*steps, **more)}) / "t.json")


def tokens(usage):
    return usage.input, usage.cache_read, usage.cache_write, usage.output, usage.reasoning


@pytest.mark.parametrize(
    ("agent", "prompt", "completion", "extra"),
    [
        ("opencode", 70, 5, {"cache_write_tokens": 30, "reasoning_tokens": 4}),
        ("openclaw", 70, 9, {"cache_write_tokens": 30, "reasoning_tokens": 4}),
        ("pi", 100, 9, {"cache_write_tokens": 30, "reasoning_tokens": 4}),
        ("codex", 100, 9, {"cache_write_input_tokens": 30, "reasoning_output_tokens": 4}),
        ("other", 100, 9, {"cache_creation_input_tokens": 30, "thoughts_tokens": 4}),
    ],
)
def test_tokens_as_harbor_counts_them_for_each_agent(store, tmp_path, agent, prompt, completion, extra):
    counts = {"prompt_tokens": prompt, "cached_tokens": 60, "completion_tokens": completion}
    reply = {"source": "agent", "message": "Done.", "metrics": counts | {"extra": extra}}
    totals = {f"total_{name}": count for name, count in counts.items()}
    session = imported(store, tmp_path, reply, agent={"name": agent}, final_metrics=totals)
    assert tokens(session.usage) == (10, 60, 30, 5, 4)


def test_totals_add_only_what_the_steps_lack(store, tmp_path):
    extra = {"cache_creation_input_tokens": 30, "reasoning_tokens": 4}
    reply = {"source": "agent", "message": "", "metrics": {"prompt_tokens": 40, "completion_tokens": 9, "extra": extra}}
    session = imported(store, tmp_path, reply, final_metrics={"total_prompt_tokens": 41, "total_completion_tokens": 11})
    assert tokens(session.usage) == (11, None, 30, 7, 4)


def test_totals_are_not_priced_as_one_long_request(store, tmp_path):
    reply = {"source": "agent", "message": "Done.", "model_name": "google/gemini-2.5-pro"}  # dearer past 200,000 tokens
    small, large = (
        imported(store, tmp_path, reply, session_id=str(n), final_metrics={"total_prompt_tokens": n}).usage.cost_usd
        for n in (100_000, 1_000_000)
    )
    assert large == pytest.approx(10 * small)


def test_claude_codes_subagents_lie_among_the_main_steps(store, tmp_path):
    aside = {"is_sidechain": True, "agent_id": "a1"}
    session = imported(
        store,
        tmp_path,
        {"source": "user", "message": "Look.", "extra": aside},
        {"source": "agent", "message": "Seen.", "model_name": "small", "extra": aside},
        agent={"name": "claude-code", "model_name": "large"},
    )
    assert [(step.turn, step.subagent) for step in session.steps] == [(1, None), (1, "a1"), (1, "a1")]


def called(result):
    call = {"tool_call_id": "1", "function_name": "read", "arguments": {"filePath": "a.png"}}
    return {"source": "agent", "tool_calls": [call], "observation": {"results": [{"source_call_id": "1", **result}]}}


def test_a_call_that_failed_in_opencode(store, tmp_path):
    session = imported(store, tmp_path, called({"content": "File not found", "extra": {"error": "File not found"}}))
    assert (session.steps[-1].ok, session.measures.failed_calls) == (False, 1)


def test_pictures_and_sound_are_named(store, tmp_path):
    spoken = {"source": "user", "message": [{"type": "audio", "source": {"path": "audio/q.wav"}}]}
    seen = [{"type": "text", "text": "Read."}, {"type": "image", "source": {"path": "images/a.png"}}]
    _, prompt, call = imported(store, tmp_path, spoken, called({"content": seen})).steps
    assert (prompt.turn, prompt.text, call.output) == (2, "[audio: audio/q.wav]", "Read.\n[image: images/a.png]")
