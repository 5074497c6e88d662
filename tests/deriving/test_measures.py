from datetime import UTC, datetime

from recorder.deriving.measures import measure
from recorder.model.session import Session, Setting
from recorder.model.transcript import FileSummary, Step


def call(text="x", kind="read", **more):
    return Step(**{"kind": "tool", "turn": 1, "tool": kind, "tool_kind": kind, "text": text, **more})


def measures(*steps, **more):
    return measure(Session(id="a", agent="a", started_at=datetime.now(UTC), steps=list(steps), **more))


def changed(added, removed=0):
    return [FileSummary(path="a", status="modified", added=added, removed=removed)]


def test_time_counts_parallel_calls_once_and_leaves_out_the_wait_between_turns():
    found = measures(
        Step(kind="prompt", turn=1, started_s=1),
        call("a", started_s=3, duration_s=4),
        call("b", started_s=4, duration_s=4),
        Step(kind="text", turn=1, started_s=9, duration_s=1),
        Step(kind="prompt", turn=2, started_s=100),
        Step(kind="text", turn=2, started_s=101, duration_s=1),
    )
    assert (found.first_action_s, found.tool_s, found.model_s, found.steps) == (2, 5, 6, 4)


def test_a_sub_agents_thinking_is_model_time():
    found = measures(
        Step(kind="prompt", turn=1, started_s=0),
        call(kind="delegate", started_s=1, duration_s=9),
        call(started_s=5, duration_s=1, subagent="helper"),
    )
    assert (found.tool_s, found.model_s) == (1, 9)


def test_what_is_not_known_is_not_zero():
    plain = measures(Step(kind="tool", tool="command", started_s=0, duration_s=3))
    assert (plain.first_action_s, plain.model_s, plain.lines_changed, plain.lines_undone) == (None,) * 4
    assert measures(Step(kind="prompt", started_s=0), call(started_s=1)).tool_s is None


def test_lines_that_were_written_and_taken_back_are_undone():
    person = Step(kind="prompt", files=changed(50), attribution="person")
    steps = person, call(files=changed(10)), call(files=changed(0, 4))
    found = measures(*steps, files=changed(6), setting=Setting(snapshots=True))
    assert (found.lines_changed, found.lines_undone) == (6, 4)


def test_only_the_models_own_faults_are_failed_calls():
    faults = ["failed", "malformed", "unknown_tool", "exit", "denied", "environment", "unfinished", None]
    found = measures(*(call(f"{fault}", fault=fault) for fault in faults))
    assert (found.tool_calls, found.failed_calls, found.malformed_calls, found.unknown_tool_calls) == (8, 3, 1, 1)


def test_a_call_is_repeated_only_if_nothing_has_changed_since():
    assert measures(call(), call("other"), call(), call()).repeated_calls == 2
    assert measures(call(), call(kind="edit", files=changed(1)), call()).repeated_calls == 0
    assert measures(call(output="1"), call(output="2")).repeated_calls == 0


def test_a_failed_edit_is_made_good_only_by_an_edit_of_that_file_in_that_turn():
    failed = call("a", "edit", fault="failed")
    later = [call("a", "edit"), call("b", "edit"), call("a"), call("a", "edit", turn=2)]
    assert [measures(failed, step).recovered_calls for step in later] == [1, 0, 0, 0]


def test_decay_shows_by_position_and_by_context():
    found = measures(*(call(f"{n}", context_tokens=n * 1000, fault="failed" if n > 25 else None) for n in range(1, 34)))
    assert [(b.label, b.calls, b.failed) for b in found.failures_by_position] == [
        ("1-10", 10, 0),
        ("11-25", 15, 0),
        ("26-50", 8, 8),
    ]
    assert [(b.label, b.calls, b.failed) for b in found.failures_by_context] == [
        ("0-16k", 15, 0),
        ("16-32k", 16, 6),
        ("32-64k", 2, 2),
    ]
