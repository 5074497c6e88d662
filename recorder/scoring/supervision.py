"""When to stop an agent that is still running."""

import re
from collections.abc import Sequence

from recorder.agents.prices import priced
from recorder.deriving.measures import own_steps, signature
from recorder.model.command import Halt
from recorder.model.figures import counted, dollars
from recorder.model.transcript import Step, Transcript

LOOP_REPEATS = 6
LONGEST_CYCLE = 4
_WAITING = re.compile(r"\bsleep\b|^(?:\w*wait\w*|write_stdin|\w*output)\b", re.IGNORECASE)


def reason_to_halt(
    transcript: Transcript, *, max_cost_usd: float | None, max_steps: int | None, model: str | None
) -> Halt | None:
    """The limits are for the whole session. An agent that has answered is left to end by itself."""
    if transcript.answered:
        return None
    if max_steps is not None and len(own_steps(transcript.steps)) > max_steps:
        return Halt("limit", f"It went past the limit of {counted(max_steps, 'step')}.")
    if max_cost_usd is not None and (cost := priced(transcript.requests, model).cost_usd or 0) > max_cost_usd:
        return Halt("limit", f"It had cost {dollars(cost)}, past the limit of {dollars(max_cost_usd)}.")
    if cycle := _cycle(transcript.steps):
        what = "step" if len(cycle) == 1 else f"{len(cycle)} steps"
        return Halt("loop", f"It took the same {what} {LOOP_REPEATS} times with the same result: {cycle[0].text[:120]}")
    return None


def _cycle(steps: Sequence[Step]) -> Sequence[Step]:
    """The calls, or else the replies, that the agent has been going round since its last prompt."""
    recent: list[Step] = []
    for step in reversed(steps[-20 * LOOP_REPEATS * LONGEST_CYCLE :]):
        if step.subagent == steps[-1].subagent:
            if step.kind == "prompt":
                break
            recent.append(step)
    calls = [step for step in recent if step.kind == "tool" and step.fault != "unfinished"]
    spoken = [step for step in recent if step.kind in ("text", "tool")]
    for sequence in (calls, spoken):
        signatures = [signature(step) for step in sequence[: LOOP_REPEATS * LONGEST_CYCLE]]
        for length in range(1, LONGEST_CYCLE + 1):
            cycle = sequence[:length]
            if cycle and signatures[: length * LOOP_REPEATS] == signatures[:length] * LOOP_REPEATS:
                return [] if any(map(_is_waiting, cycle)) else cycle[::-1]
    return []


def _is_waiting(step: Step) -> bool:
    """Asking again and again whether something slow is done is no loop."""
    return step.kind == "tool" and step.ok is not False and bool(_WAITING.search(f"{step.tool} {step.text}"))
