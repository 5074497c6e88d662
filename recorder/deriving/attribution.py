"""Give each change of a file to the step that made it.

A change carries the file's ctime, which can run a few milliseconds early, and CLIs log the end of a tool call more
faithfully than its start. So a change belongs to the first call that ended after it.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from recorder.model.files import Change
from recorder.model.transcript import Step

CLOCK_SLACK_S = 0.001
EARLY_START_S = 0.25  # a change this long before its call began is not that call's own
_FOREVER = float("inf")


class _Owner(NamedTuple):
    step: Step
    certain: bool = True
    by_person: bool = False


def attribute(changes: Sequence[Change], steps: Sequence[Step]) -> list[Change]:
    """The changes with their step and author filled in. Also sets the `attribution` of steps that are in doubt."""
    if not (changes and steps):
        return list(changes)
    turns = [_Turn(list(group)) for _, group in groupby(steps, key=lambda step: step.turn)]
    by_number = {turn.steps[0].turn: turn for turn in turns}
    starts = [turn.started_s for turn in turns]
    latest: dict[str, int] = {}
    attributed = []
    for change in changes:
        if change.turn and change.by_person:  # a task's own files for that turn
            owner = _Owner(by_number.get(change.turn, turns[-1]).steps[0], by_person=True)
        elif change.turn:
            owner = by_number.get(change.turn, turns[-1]).owner(change.at_s)
        else:
            owner = _owner_in_live_session(change.at_s, turns, starts)
        # A file's later state never goes to an earlier step, or a checkout there would skip a state.
        n = latest[change.path] = max(owner.step.n, latest.get(change.path, 0))
        step = steps[n - 1]
        if change.shown and owner.by_person and step.kind == "prompt":
            step.attribution = "person"
        elif change.shown and (owner.by_person or not owner.certain or step is not owner.step):
            step.attribution = "shared"
        attributed.append(change._replace(step=n, by_person=owner.by_person))
    return attributed


def _owner_in_live_session(at_s: float, turns: list[_Turn], starts: list[float]) -> _Owner:
    """What changes while the agent waits for a prompt is the person's doing."""
    index = bisect_right(starts, at_s + 0.01) - 1
    if index >= 0 and at_s <= turns[index].ended_s + CLOCK_SLACK_S:
        return turns[index].owner(at_s)
    following = turns[index + 1].steps[0] if index + 1 < len(turns) else turns[-1].steps[-1]
    return _Owner(following, by_person=True)


class _Turn:
    def __init__(self, steps: list[Step]) -> None:
        self.steps = steps
        self.started_s = steps[0].started_s or 0
        self.ended_s = max(map(_end, steps))
        writers = [step for step in steps if step.kind == "tool" and step.tool_kind not in ("read", "search")]
        # A sub-agent's own calls say more than the call that started it.
        if any(step.subagent for step in steps):
            writers = [step for step in writers if step.tool_kind != "delegate"]
        self._writers = sorted(writers, key=_end)
        self._ends = [_end(step) + CLOCK_SLACK_S for step in self._writers]

    def owner(self, at_s: float) -> _Owner:
        index = bisect_left(self._ends, at_s)
        if index == len(self._writers):  # background work, or a CLI that edits without tool calls
            return _Owner(self.steps[-1], certain=not self._writers)
        first, *others = self._writers[index : index + 20]
        too_early = at_s < (first.started_s or 0) - EARLY_START_S
        in_parallel = any((other.started_s or 0) < at_s for other in others)
        return _Owner(first, certain=not (too_early or in_parallel))


def _end(step: Step) -> float:
    unfinished = step.kind == "tool" and step.duration_s is None
    return _FOREVER if unfinished or step.ended_s is None else step.ended_s
