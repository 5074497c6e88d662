"""When a running agent is stopped. test_causes.py shows each of these on a real one."""

import pytest

from recorder.model.transcript import Request, Step, Transcript, Usage
from recorder.scoring.supervision import reason_to_halt


def call(text, output="same", **more):
    return Step(kind="tool", tool="bash", text=text, output=output, **more)


def stop(steps, *, max_cost_usd=None, max_steps=None, **more):
    halt = reason_to_halt(Transcript(steps=steps, **more), max_cost_usd=max_cost_usd, max_steps=max_steps, model=None)
    return halt and halt.stop


LOOPS = {
    "one call": [call("ls")] * 6,
    "a round of three": [call("a"), call("b"), call("c")] * 6,
    "other words between": [step for n in range(6) for step in (Step(kind="text", text=f"Try {n}."), call("ls"))],
    "only words": [Step(kind="text", text="Let me see.")] * 6,
    "a new description": [call("ls", arguments={"description": f"{n}"}) for n in range(6)],
    "a wait that fails": [call("sleep 1; make", ok=False)] * 6,
}
PROGRESS = {
    "five times": [call("ls")] * 5,
    "new results": [call("make", f"{n} errors") for n in range(20)],
    "new edits between": [step for n in range(20) for step in (call(f"edit {n}"), call("make"))],
    "waiting": [call("sleep 5; cat log")] * 20,
    "a prompt between": [call("ls")] * 3 + [Step(kind="prompt")] + [call("ls")] * 3,
    "it has moved on": [call("ls")] * 6 + [call("make")],
    "two sub-agents": [call("ls", subagent="a"), call("ls", subagent="b")] * 5,
    "retries": [Step(kind="error", http_status=429)] * 20,
}


@pytest.mark.parametrize("name", [*LOOPS, *PROGRESS])
def test_loops(name):
    assert stop({**LOOPS, **PROGRESS}[name]) == ("loop" if name in LOOPS else None)


def test_prompts_and_refused_requests_are_no_steps_of_the_agents():
    steps = [Step(kind="prompt"), Step(kind="error"), call("a"), call("b")]
    assert [stop(steps, max_steps=limit) for limit in (2, 1)] == [None, "limit"]


def test_cost_is_summed_and_an_unknown_cost_stops_nothing():
    requests = [Request(usage=Usage(input=10, cost_usd=0.6, cost_source="agent"))] * 2
    assert [stop([], requests=requests, max_cost_usd=limit) for limit in (1.5, 1)] == [None, "limit"]
    assert stop([], requests=[Request()], max_cost_usd=0.01) is None


def test_an_agent_that_has_answered_is_left_alone():
    assert stop([call("ls")] * 6, max_steps=1, answered=True) is None
