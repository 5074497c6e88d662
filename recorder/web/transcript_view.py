"""A session's steps and changes as HTML, in parts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from markupsafe import Markup

from recorder.model.session import Session
from recorder.model.transcript import FileSummary, Step
from recorder.store import Store
from recorder.store.changes import read_changes
from recorder.web.diffs import DiffPainter, ShownDiff, flags_by_path, flags_for_step
from recorder.web.templating import render
from recorder.web.waterfall import Waterfall
from recorder.workspace.diff import described_diff, file_diff
from recorder.workspace.session_diff import session_diff, work_by_step

STEPS_PER_PART = 100
FILES_PER_PART = 20
FORMATTED_CHARACTERS = 100_000  # of Markdown; in a session with more, the middle is shown as it was typed


class Part(NamedTuple):
    html: Markup
    first: int  # the steps, or the changed files, that it holds
    last: int


class Row(NamedTuple):
    step: Step
    diffs: Sequence[ShownDiff]
    bar: Markup | None
    correction: bool
    formatted: bool


class TranscriptView:
    def __init__(self, store: Store, session: Session) -> None:
        self._session = session
        self._diffs: dict[int, list[ShownDiff]] = {}  # by step
        self._changes: list[ShownDiff] = []
        if session.setting.snapshots:
            self._read_snapshots(store)
        else:
            self._read_described_edits()

    def _read_snapshots(self, store: Store) -> None:
        flags = flags_by_path(self._session.scores)
        flagged = defaultdict(list)
        painter = DiffPainter()
        for total in session_diff(store, self._session):
            self._changes.append(painter.show(total, flags.get(total.path)))
            if total.path in flags:
                flagged[total.path].append(total)
        painter = DiffPainter()
        for n, work in sorted(work_by_step(read_changes(store, self._session.id)).items()):
            diffs = (file_diff(store, change) for change in work)
            self._diffs[n] = [
                painter.show(diff, flags_for_step(diff, flagged[diff.path], flags.get(diff.path, {}))) for diff in diffs
            ]

    def _read_described_edits(self) -> None:
        painter = DiffPainter()
        for step in self._session.steps:
            if step.edits and step.ok is not False:
                self._diffs[step.n] = [painter.show(described_diff(edit)) for edit in step.edits]
                self._changes += self._diffs[step.n]

    @property
    def files(self) -> list[tuple[FileSummary, int]]:
        """Each changed file, with the place of its first diff among the changes."""
        places = {shown.path: place for place, shown in reversed(list(enumerate(self._changes)))}
        return [(file, places[file.path]) for file in self._session.files if file.path in places]

    def changes(self) -> Iterator[Part]:
        for at in range(0, len(self._changes), FILES_PER_PART):
            diffs = self._changes[at : at + FILES_PER_PART]
            yield Part(render("changes.html", diffs=diffs, first=at), at, at + len(diffs) - 1)

    def steps(self, axis: Waterfall | None, anchor: str) -> Iterator[Part]:
        """`anchor` and a step's number make the link to that step."""
        corrections = {turn.n for turn in self._session.turns if turn.correction}
        formatted = _formatted(self._session.steps)
        for at in range(0, len(self._session.steps), STEPS_PER_PART):
            steps = self._session.steps[at : at + STEPS_PER_PART]
            rows = [
                Row(
                    step,
                    self._diffs.get(step.n, ()),
                    axis.bar(step) if axis else None,
                    correction=step.kind == "prompt" and not step.subagent and step.turn in corrections,
                    formatted=step.n in formatted,
                )
                for step in steps
            ]
            yield Part(render("steps.html", rows=rows, anchor=anchor), steps[0].n, steps[-1].n)


def _formatted(steps: Sequence[Step]) -> set[int]:
    """Markdown is slow, so it is spent from both ends inwards: that is where people read."""
    chosen, left = set(), FORMATTED_CHARACTERS
    for step in sorted(steps, key=lambda step: min(step.n, len(steps) - step.n)):
        if step.kind != "tool" and len(step.text) <= left:
            chosen.add(step.n)
            left -= len(step.text)
    return chosen
