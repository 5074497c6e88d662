"""A session's steps and changes as HTML, in parts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from markupsafe import Markup

from recorder.model.session import Session
from recorder.model.transcript import FileSummary, Step
from recorder.store import Store
from recorder.store.changes import read_changes
from recorder.web.diffs import HIGHLIGHTED_CHARACTERS, DiffPainter, ShownDiff, flags_by_path, flags_for_step, read_diffs
from recorder.web.templating import render
from recorder.web.waterfall import Waterfall
from recorder.workspace.diff import described_diff
from recorder.workspace.session_diff import agents_work, work_by_step

STEPS_PER_PART = 100
FILES_PER_PART = 20
MAX_FILES_OF_STEP = 50
LONG_SESSION_STEPS = 1_000  # highlighting is slow, so a longer session gets a tenth as much
FORMATTED_CHARACTERS = 100_000  # of Markdown; in a session with more, the middle is shown as it was typed


class Part(NamedTuple):
    html: Markup
    first: int  # the steps, or the changed files, that it holds
    last: int


class Row(NamedTuple):
    step: Step
    diffs: Sequence[ShownDiff]
    omitted: int  # changed files that are not among the diffs
    bar: Markup | None
    correction: bool
    formatted: bool


class TranscriptView:
    def __init__(self, store: Store, session: Session) -> None:
        self._session = session
        self._diffs: dict[int, list[ShownDiff]] = {}  # by step
        self._changes: list[ShownDiff] = []
        self._omitted: dict[int, int] = {}  # by step
        self.omitted = 0  # of the changes
        self._highlighted = HIGHLIGHTED_CHARACTERS // (10 if len(session.steps) > LONG_SESSION_STEPS else 1)
        if session.setting.snapshots:
            self._read_snapshots(store)
        else:
            self._read_described_edits()

    def _read_snapshots(self, store: Store) -> None:
        flags = flags_by_path(self._session.scores)
        changes = read_changes(store, self._session.id)
        totals = sorted(agents_work(changes), key=lambda change: change.path not in flags)  # the flagged must fit
        flagged = defaultdict(list)
        painter = DiffPainter(highlighted=self._highlighted)
        for total in painter.fitting(read_diffs(store, totals)):
            self._changes.append(painter.show(total, flags.get(total.path)))
            if total.path in flags:
                flagged[total.path].append(total)
        self._changes.sort(key=lambda shown: shown.path)
        self.omitted = len(totals) - len(self._changes)
        painter = DiffPainter(highlighted=self._highlighted)
        for n, work in sorted(work_by_step(changes).items()):
            self._diffs[n] = [
                painter.show(diff, flags_for_step(diff, flagged[diff.path], flags.get(diff.path, {})))
                for diff in painter.fitting(read_diffs(store, work[:MAX_FILES_OF_STEP]))
            ]
            self._omitted[n] = len(work) - len(self._diffs[n])

    def _read_described_edits(self) -> None:
        painter = DiffPainter(highlighted=self._highlighted)
        for step in self._session.steps:
            if step.edits and step.ok is not False:
                shown = [painter.show(diff) for diff in painter.fitting(map(described_diff, step.edits))]
                self._diffs[step.n], self._omitted[step.n] = shown, len(step.edits) - len(shown)
                self._changes += shown
        self.omitted = sum(self._omitted.values())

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
                    self._omitted.get(step.n, 0),
                    axis.bar(step) if axis else None,
                    correction=step.kind == "prompt" and not step.subagent and step.turn in corrections,
                    formatted=step.n in formatted,
                )
                for step in steps
            ]
            yield Part(
                render("steps.html", rows=rows, anchor=anchor, id=self._session.short_id), steps[0].n, steps[-1].n
            )


def _formatted(steps: Sequence[Step]) -> set[int]:
    """Markdown is slow, so it is spent from both ends inwards: that is where people read."""
    chosen, left = set(), FORMATTED_CHARACTERS
    for step in sorted(steps, key=lambda step: min(step.n, len(steps) - step.n)):
        if step.kind != "tool" and len(step.text) <= left:
            chosen.add(step.n)
            left -= len(step.text)
    return chosen
