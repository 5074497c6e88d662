"""The one way in which a session is scored: after each turn of a live run, and again at any later time."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Self

from recorder.model.score import Score
from recorder.model.session import Session, Turn
from recorder.model.task import Check, Task
from recorder.sandbox.choosing import Sandboxes
from recorder.scoring.causes import Ending, ending_of_session, ending_of_turn
from recorder.scoring.checks.kind import Broke, CannotRun, digest
from recorder.scoring.checks.registry import KINDS
from recorder.scoring.kit import Kit, Options
from recorder.scoring.outcome import Verdict, verdict
from recorder.scoring.warming import warm_up
from recorder.scoring.work import Work
from recorder.store import Store
from recorder.store.scores import ScoreRecord, append_scores, score_history
from recorder.store.sessions import save_session
from recorder.tasks.stored import StoredTask, task_of

OVER_REDACTED = " (over redacted files)"
WITHOUT_WITHHELD = " (without ignored files)"
AGENTS_HEAD_START_S = 0.1  # or getting ready would slow the thread that is starting it


def due_turn(check: Check, task: Task) -> int:
    """Which of the task's prompts the check follows."""
    return check.after_turn or len(task.prompts)


class Scorer:
    """One serves many sessions in turn, from one thread. Close it before its sandboxes."""

    def __init__(
        self,
        store: Store,
        sandboxes: Sandboxes,
        *,
        no_sandbox: bool = False,
        online: bool = False,
        force: bool = False,
        trust: bool = False,
        setup: str | None = None,
    ) -> None:
        self._store = store
        self._kit = Kit(store, sandboxes, Options(no_sandbox, online, force, trust, setup))
        self._started_at = datetime.now(UTC)
        self._warming: threading.Timer | None = None
        self._warm_for: tuple[str | None, ...] = ()
        self.not_run: dict[str, str] = {}  # the checks of the latest session that could not run, with the reasons

    def close(self) -> None:
        self._kit.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def getting_ready(self, session: Session) -> Iterator[None]:
        """While the agent works, do what its first score would otherwise have to wait for."""
        key = (session.setting.task_spec, session.setting.start_tree)
        if key != self._warm_for and (task := task_of(self._store, session)):
            self._warm_for = key
            self._warming = threading.Timer(AGENTS_HEAD_START_S, warm_up, [self._kit, session, task])
            self._warming.daemon = True
            self._warming.start()
        try:
            yield
        finally:
            self._wait_until_ready()

    def _wait_until_ready(self) -> None:
        if self._warming:
            self._warming.cancel()
            self._warming.join()
            self._warming = None

    def score(self, session: Session, task: StoredTask | None) -> Session:
        """Set and save the scores and the outcome of a freshly derived session. Without a task, only triage it."""
        self._wait_until_ready()
        checks = task.task.checks if task else []
        self.not_run = {}
        if not (checks or (task and task.task.folder)) and not all(score.added for score in session.scores.values()):
            return session  # its scores came from a task that is not at hand, and nothing replaces them
        version = self._checks_version(task)
        ledger = _Ledger(score_history(self._store, session.id), version)
        if session.origin == "rerun" and session.lineage:  # which is offline, but may give a judge the same input
            ledger.know(r for r in score_history(self._store, session.lineage.parent) if r.score.kind == "judge")
        first: dict[str, Score] = {}
        final: dict[str, Score] = {}
        for turn in _turns_to_score(session):
            work = Work(self._store, session, task, turn)
            for check in checks:
                if task and (turn is None or turn.task_turn == due_turn(check, task.task)):
                    final[check.name] = self._score(check, work, ledger)
                    first.setdefault(check.name, final[check.name])
        if task and session.status != "running":
            final = {check.name: final.get(check.name) or _unreached(check, task.task, session) for check in checks}
            first = final | first

        if session.imported and (session.redacted_files or self.not_run.keys() & session.scores.keys()):
            _add_beside_authors(session, final)
        elif session.setting.withheld and version == session.checks_version and (others := _differing(session, final)):
            session.scores |= {name + WITHOUT_WITHHELD: score for name, score in others.items()}
        else:
            session.scores = final | _added_scores(session, deciding=not checks)
            session.checks_version = version
            self._decide(session, first if checks else session.scores)
        return self._save(session, ledger)

    def add(self, session: Session, task: StoredTask | None, check: Check) -> Session:
        """One more score, on the final state. It decides the outcome where the task's checks do not."""
        ledger = _Ledger(score_history(self._store, session.id), None)
        work = Work(self._store, session, task, session.turns[-1] if session.turns else None)
        authors = bool(session.redacted_files and session.outcome)
        deciding = not authors and all(score.added for score in session.scores.values())
        self.not_run = {}
        score = self._score(check.model_copy(update={"required": deciding}), work, ledger, added=True)
        earlier = session.scores.get(check.name)
        if earlier and earlier.value is not None and score.skipped:
            return self._save(session, ledger)
        name = check.name + OVER_REDACTED * bool(earlier and score.over_redacted and not earlier.over_redacted)
        if deciding and score.value is not None:  # in place of the one added before it
            session.scores |= _added_scores(session, deciding=False)
        elif any(other.required for known, other in session.scores.items() if known != name):
            score = score.model_copy(update={"required": False})
        session.scores[name] = score
        if deciding:
            self._decide(session, session.scores)
        return self._save(session, ledger)

    def _checks_version(self, task: StoredTask | None) -> str | None:
        if not (task and task.task.checks):
            return None
        checks = [check.model_dump(exclude={"correction"}, exclude_defaults=True) for check in task.task.checks]
        return digest(checks, self._kit.task_files(task).version)[:12]

    def _score(self, check: Check, work: Work, ledger: _Ledger, *, added: bool = False) -> Score:
        kind, session, options = KINDS[check.kind], work.whole, self._kit.options
        turn = work.turn.n if work.turn else None
        inputs = earlier = None
        try:
            inputs = kind.inputs(check, work, self._kit) if kind.inputs else None
            earlier = ledger.find(turn, inputs)
            # A verdict that was paid for stays while no new one can be had.
            forced = options.force and (options.online or not kind.calls_out)
            if earlier and earlier.scored_at < self._started_at and (forced or earlier.score.value is None):
                earlier = None
            score = earlier.score if earlier else kind.score(check, work, self._kit)
        except (Broke, CannotRun) as problem:
            score = Score(reason=str(problem), skipped=isinstance(problem, CannotRun))
        if score.skipped or score.in_place:
            self.not_run[check.name] = score.reason
        if score.skipped and not session.imported:  # that it cannot run today takes no verdict away
            score = ledger.standing(turn, check.name) or score
        labels = {"kind": check.kind, "required": check.required, "added": added}
        score = score.model_copy(update={**labels, "over_redacted": bool(session.redacted_files)})
        ledger.note(turn, check.name, inputs, score, ran=bool(inputs and not earlier))
        return score.model_copy(update={"prompt": None})

    def _decide(self, session: Session, first_scores: dict[str, Score]) -> None:
        session.corrections = sum(turn.correction for turn in session.turns)
        # A correction supersedes the turn that it corrects.
        last_turns = {turn.task_turn: turn for turn in session.turns}.values()
        final = verdict(session, session.scores, self._endings(session, last_turns))
        first = final
        if session.corrections:
            first = verdict(
                session, first_scores, self._endings(session, (t for t in session.turns if not t.correction))
            )
        if session.status == "interrupted":
            reason = final.reason if final.cause == "interrupted" else "It was stopped before the session ended."
            final = Verdict("error", "interrupted", reason, len(session.steps) or None)
            first = first if session.corrections else final
        elif session.status == "running":  # only an error is certain before the end
            first, final = Verdict(), final if final.outcome == "error" else Verdict()
        session.outcome, session.cause, session.cause_reason, session.cause_step = final
        session.first_try = first.outcome == "passed" if first.outcome in ("passed", "failed") else None

    def _endings(self, session: Session, turns: Iterable[Turn]) -> list[Ending | None]:
        if not session.turns:
            return [ending_of_session(session)]
        return [ending_of_turn(self._store, session, turn) for turn in turns]

    def _save(self, session: Session, ledger: _Ledger) -> Session:
        with self._store.writing():
            save_session(self._store, session)
            append_scores(self._store, session.id, ledger.new)
        return session


def _turns_to_score(session: Session) -> Sequence[Turn | None]:
    """Whoever presses Ctrl-C does not want to wait for checks."""
    return [turn for turn in session.turns if turn.stop not in ("interrupted", "launch")] if session.turns else [None]


def _unreached(check: Check, task: Task, session: Session) -> Score:
    if session.turns and due_turn(check, task) < session.turns[0].task_turn:
        return Score(reason="It was due before this fork began.", kind=check.kind, required=False, skipped=True)
    return Score(
        reason="The session ended before this check was due.", kind=check.kind, required=check.required, skipped=True
    )


def _added_scores(session: Session, *, deciding: bool) -> dict[str, Score]:
    return {
        name: score.model_copy(update={"required": score.required and deciding})
        for name, score in session.scores.items()
        if score.added
    }


def _differing(session: Session, scores: dict[str, Score]) -> dict[str, Score]:
    """The author had files that the bundle lacks, so where the same check now says otherwise, theirs stands."""
    return {
        name: score.model_copy(update={"required": False})
        for name, score in scores.items()
        if (theirs := session.scores.get(name)) and theirs.value not in (None, score.value)
    }


def _add_beside_authors(session: Session, scores: dict[str, Score]) -> None:
    """The author judged the real files with every check, so their verdict and their scores stand."""
    for name, score in scores.items():
        theirs = session.scores.get(name)
        if theirs and not theirs.over_redacted:
            if score.skipped or not score.over_redacted:
                continue
            name += OVER_REDACTED
        session.scores[name] = score.model_copy(update={"required": False})


class _Ledger:
    """A session's history of scores, and what is to be added to it."""

    def __init__(self, history: list[ScoreRecord], checks_version: str | None) -> None:
        self.new: list[ScoreRecord] = []
        self._checks_version = checks_version
        self._latest = {(record.turn, record.name): record for record in history}
        self._by_inputs: dict[tuple[int | None, str], ScoreRecord] = {}
        self.know(history)

    def know(self, records: Iterable[ScoreRecord]) -> None:
        self._by_inputs |= {(r.turn, r.inputs): r for r in records if r.inputs and not r.score.skipped}

    def find(self, turn: int | None, inputs: str | None) -> ScoreRecord | None:
        return self._by_inputs.get((turn, inputs or ""))

    def standing(self, turn: int | None, name: str) -> Score | None:
        """The latest verdict, if it is by these very checks."""
        latest = self._latest.get((turn, name))
        by_these = latest and latest.checks_version == self._checks_version
        return latest.score if latest and by_these and latest.score.value is not None else None

    def note(self, turn: int | None, name: str, inputs: str | None, score: Score, *, ran: bool) -> None:
        latest = self._latest.get((turn, name))
        if ran or not latest or (latest.checks_version, latest.score) != (self._checks_version, score):
            self.new.append(ScoreRecord(datetime.now(UTC), self._checks_version, turn, name, inputs, score))
