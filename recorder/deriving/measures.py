"""Time, churn and tool reliability, from a session's steps and changes."""

import json
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from recorder.model.measures import CallBucket, Measures
from recorder.model.session import Session
from recorder.model.transcript import Step

MODELS_FAULTS = ("failed", "malformed", "unknown_tool")


class _Scale(NamedTuple):
    """The same edges for every session, so that buckets add up across sessions."""

    edges: tuple[int, ...]
    labels: tuple[str, ...]


POSITIONS = _Scale((11, 26, 51, 101, 201), ("1-10", "11-25", "26-50", "51-100", "101-200", "201+"))
CONTEXT_SIZES = _Scale(
    (16_000, 32_000, 64_000, 128_000, 256_000), ("0-16k", "16-32k", "32-64k", "64-128k", "128-256k", "256k+")
)


def own_steps(steps: Iterable[Step]) -> list[Step]:
    """What the agent did, without what it was told and the requests that its provider refused."""
    return [step for step in steps if step.kind not in ("prompt", "error")]


def has_transcript(steps: Iterable[Step]) -> bool:
    """A plain command has only the one step for each time that it ran."""
    return any(step.kind != "prompt" and (step.tool != "command" or step.arguments is not None) for step in steps)


def measure(session: Session) -> Measures:
    """From steps that already have their files."""
    steps = session.steps
    measures = Measures(steps=len(own_steps(steps)))
    if session.setting.snapshots or has_transcript(steps):
        measures.lines_changed = sum(file.added + file.removed for file in session.files)
    if session.setting.snapshots:
        written = sum(f.added + f.removed for step in steps if step.attribution != "person" for f in step.files)
        # A line that is undone is counted twice among the steps: when it is changed, and when it is changed back.
        measures.lines_undone = max(0, written - (measures.lines_changed or 0)) // 2
    if has_transcript(steps):
        calls = [step for step in steps if step.kind == "tool"]
        _time(measures, steps, calls)
        _count_calls(measures, steps, calls)
    return measures


def _time(measures: Measures, steps: Sequence[Step], calls: Sequence[Step]) -> None:
    """The agent is at work from a prompt to the last step before the next; what is not tools is the model."""
    timed = [step for step in steps if step.started_s is not None]
    if not timed:
        return
    if calls and calls[0].started_s is not None:
        measures.first_action_s = round(max(0, calls[0].started_s - (timed[0].started_s or 0)), 3)
    turns: dict[int, tuple[float, float]] = {}
    for step in timed:
        start, end = turns.get(step.turn, _span(step))
        turns[step.turn] = (start, max(end, _span(step)[1]))
    # The call that starts a sub-agent lasts while that one's model thinks, too.
    delegated = any(step.subagent for step in steps)
    tools = [c for c in calls if c.started_s is not None and not (delegated and c.tool_kind == "delegate")]
    if calls and all(call.duration_s is None for call in calls):
        return
    measures.tool_s = round(_covered(map(_span, tools)), 3)
    measures.model_s = round(max(0, _covered(turns.values()) - measures.tool_s), 3)


def _span(step: Step) -> tuple[float, float]:
    return step.started_s or 0, step.ended_s or 0


def _covered(spans: Iterable[tuple[float, float]]) -> float:
    """Time in which several ran at once counts once."""
    total, reached = 0.0, float("-inf")
    for start, end in sorted(spans):
        total += max(0, end - max(start, reached))
        reached = max(reached, end)
    return total


def _count_calls(measures: Measures, steps: Sequence[Step], calls: Sequence[Step]) -> None:
    faults = Counter(call.fault for call in calls)
    measures.tool_calls = len(calls)
    measures.failed_calls = sum(call.fault in MODELS_FAULTS for call in calls)
    measures.malformed_calls = faults["malformed"]
    measures.unknown_tool_calls = faults["unknown_tool"]
    measures.repeated_calls = _repeated(steps)
    measures.recovered_calls = _recovered(calls)
    made: Counter[str | None] = Counter()  # a sub-agent has a conversation of its own
    positions = []
    for call in calls:
        made[call.subagent] += 1
        positions.append((made[call.subagent], call))
    measures.failures_by_position = _buckets(POSITIONS, positions)
    measures.failures_by_context = _buckets(CONTEXT_SIZES, [(c.context_tokens, c) for c in calls if c.context_tokens])


def _buckets(scale: _Scale, placed: Iterable[tuple[int, Step]]) -> list[CallBucket]:
    counts = [[0, 0] for _ in scale.labels]
    for place, call in placed:
        count = counts[bisect_right(scale.edges, place)]
        count[0] += 1
        count[1] += call.fault in MODELS_FAULTS
    labelled = zip(scale.labels, counts, strict=True)
    return [CallBucket(label=label, calls=calls, failed=failed) for label, (calls, failed) in labelled if calls]


def signature(step: Step) -> tuple[str | None, ...]:
    """Equal for steps that did the same and got the same. A call's own description of itself changes nothing."""
    arguments = {name: value for name, value in (step.arguments or {}).items() if name != "description"}
    return step.subagent, step.tool, step.text, json.dumps(arguments, sort_keys=True, default=str), step.output


def _repeated(steps: Sequence[Step]) -> int:
    seen: set[tuple[str | None, ...]] = set()
    repeats = 0
    for step in steps:
        if step.files or step.kind == "prompt":  # after either, there is reason to look again
            seen.clear()
        elif step.kind == "tool":
            key = signature(step)
            repeats += key in seen
            seen.add(key)
    return repeats


def _recovered(calls: Sequence[Step]) -> int:
    """A failed edit is made good by an edit of that file, a call of no real tool by any call, others by their kind."""
    waiting: Counter[tuple[object, ...]] = Counter()
    recovered = 0
    for call in calls:
        where = (call.turn, call.subagent)
        by_kind, by_file = (*where, call.tool_kind), (*where, call.tool_kind, call.text)
        if call.fault == "unknown_tool":
            waiting[where] += 1
        elif call.fault in MODELS_FAULTS:
            waiting[by_file if call.tool_kind == "edit" and call.fault == "failed" else by_kind] += 1
        elif call.fault in (None, "exit"):
            recovered += sum(waiting.pop(key, 0) for key in (where, by_kind, by_file))
    return recovered
