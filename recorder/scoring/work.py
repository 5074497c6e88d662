"""What a check looks at."""

from dataclasses import dataclass
from functools import cached_property

from recorder.deriving.measures import has_transcript, measure
from recorder.model.files import Change, Overlay
from recorder.model.session import Session, Turn
from recorder.model.transcript import Usage
from recorder.scoring.ancestry import inherited_changes
from recorder.scoring.checks.kind import CannotRun
from recorder.store import Store
from recorder.tasks.stored import StoredTask
from recorder.workspace.diff import FileDiff, file_diff, summarize
from recorder.workspace.history import changes_until, overlay_of
from recorder.workspace.session_diff import agents_work, session_diff

_UNJUDGED = {
    "status": "finished", "outcome": None, "cause": None, "cause_reason": None, "cause_step": None, "first_try": None,
    "checks_version": None,
}  # fmt: skip


@dataclass
class Work:
    """A session up to the end of one turn. It looks the same right after that turn and a year later."""

    store: Store
    whole: Session
    task: StoredTask | None
    turn: Turn | None  # None if we did not send the prompts

    @property
    def _until(self) -> int | None:
        return self.turn.n if self.turn and self.turn.n < self.whole.turns[-1].n else None

    @cached_property
    def overlay(self) -> Overlay:
        return overlay_of(changes_until(self.store, self.whole, turn=self._until))

    @cached_property
    def _inherited(self) -> list[Change]:
        return inherited_changes(self.store, self.whole)

    @cached_property
    def untouched(self) -> Overlay:
        """What turns the session's starting files into the task's. Empty, but for a fork."""
        return {change.path: change.before for change in reversed(self._inherited)}

    @cached_property
    def diffs(self) -> list[FileDiff]:
        if not (self.whole.setting.snapshots or has_transcript(self.whole.steps)):
            raise CannotRun("The session has no record of changes to files.")
        if self._inherited:
            changes = self._inherited + changes_until(self.store, self.whole, turn=self._until)
            return [file_diff(self.store, change) for change in agents_work(changes)]
        return list(session_diff(self.store, self.whole, turn=self._until))

    @cached_property
    def session(self) -> Session:
        """Without later turns, and without verdicts."""
        session = self.whole.model_copy(update={**_UNJUDGED, "scores": {}})
        if not self.turn:
            return session
        session.turns = [turn for turn in session.turns if turn.n <= self.turn.n]
        session.corrections = sum(turn.correction for turn in session.turns)
        session.duration_s = sum(turn.duration_s or 0 for turn in session.turns)  # without the time of checks
        session.exit_code, session.signal = self.turn.exit_code, self.turn.signal
        if self._until:
            so_far = session.measures.usage_by_turn
            session.usage = so_far[self._until - 1] if len(so_far) >= self._until else Usage()
            session.steps = [step for step in session.steps if step.turn <= self._until]
        if self._until or self._inherited:
            earlier = session.measures.usage_by_turn[: len(session.turns) - 1]
            session.files = summarize(diff.summary for diff in self.diffs)
            session.measures = measure(session).model_copy(update={"usage_by_turn": earlier})
        return session
