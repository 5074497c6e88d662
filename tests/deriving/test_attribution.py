from recorder.deriving.attribution import attribute
from recorder.model.files import Change
from recorder.model.transcript import Step


def call(started_s, duration_s, kind="shell", turn=1, **more):
    return Step(kind="tool", turn=turn, tool_kind=kind, started_s=started_s, duration_s=duration_s, **more)


def said(kind, started_s, turn=1):
    return Step(kind=kind, turn=turn, started_s=started_s)


def owners(steps, *times, turn=1):
    """For a change to another file at each time: its step, and how sure that is."""
    for n, step in enumerate(steps, 1):
        step.n = n
    changes = attribute([Change(at_s, turn, f"file {at_s}", None, None) for at_s in times], steps)
    return [(change.step, steps[change.step - 1].attribution) for change in changes]


def test_a_change_goes_to_the_call_that_was_running_even_if_its_time_is_a_little_early():
    steps = [said("prompt", 0), call(1, 0.01), call(1.02, 0.01, "read"), call(1.04, 0.01, "edit"), said("text", 2)]
    assert owners(steps, 0.997, 1.025) == [(2, "exact"), (4, "exact")]


def test_parallel_and_background_work_is_shared():
    assert owners([said("prompt", 0), call(1, 2), call(1.5, 3)], 2, 4) == [(2, "shared"), (3, "exact")]
    assert owners([said("prompt", 0), call(1, 1), call(9, 1), said("text", 11)], 5, 12) == [
        (3, "shared"),
        (4, "shared"),
    ]


def test_a_call_that_never_ended_has_what_came_after_its_start():
    assert owners([said("prompt", 0), call(1, 1), call(3, None)], 50) == [(3, "exact")]


def test_a_sub_agents_call_says_more_than_the_call_that_started_it():
    assert owners([said("prompt", 0), call(1, 9, "delegate"), call(2, 1, subagent="helper")], 2.5) == [(3, "exact")]


def test_what_changes_between_the_turns_of_a_recorded_session_is_the_persons():
    steps = [said("prompt", 0), call(1, 1), said("text", 3), said("prompt", 60, 2), call(61, 1, turn=2)]
    assert owners(steps, 1.5, 30, 61.5, turn=0) == [(2, "exact"), (4, "person"), (5, "exact")]


def test_a_files_later_state_never_goes_to_an_earlier_step():
    steps = [call(0, 10, n=1), call(1, 1, n=2)]
    changes = attribute([Change(at_s, 1, "file", None, None) for at_s in (1.5, 5)], steps)
    assert [change.step for change in changes] == [2, 2]
