"""From scores, and from how the turns ended, to a session's outcome."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from recorder.model.score import Cause, Outcome, Score
from recorder.model.session import Session
from recorder.scoring.causes import Ending


class Verdict(NamedTuple):
    outcome: Outcome | None = None
    cause: Cause | None = None
    reason: str | None = None
    step: int | None = None


def verdict(session: Session, scores: Mapping[str, Score], endings: Iterable[Ending | None]) -> Verdict:
    by_checks = _by_checks(session, {name: score for name, score in scores.items() if score.required})
    # The first mishap explains those that follow it.
    for ending in filter(None, endings):
        if not (ending.excusable and by_checks.outcome == "passed"):
            return Verdict("error" if ending.is_error else "failed", ending.cause, ending.reason, ending.step)
    return by_checks


def _by_checks(session: Session, required: Mapping[str, Score]) -> Verdict:
    if failed := {name: score for name, score in required.items() if score.value is not None and not score.passed}:
        return Verdict("failed", "checks", _named(failed), step_behind(session, next(iter(failed.values()))))
    if all(score.skipped for score in required.values()):
        return Verdict()
    if broken := {name: score for name, score in required.items() if score.value is None}:
        return Verdict("error", "check_error", _named(broken))
    return Verdict("passed")


def _named(scores: Mapping[str, Score]) -> str:
    (name, score), *others = scores.items()
    also = f" (also: {', '.join(other for other, _ in others)})" if others else ""
    return f"{name}: {' '.join(score.reason.split())[:300]}{also}"


def step_behind(session: Session, score: Score) -> int | None:
    """Where to look: the last step that changed a file which the score flags or names, else any file."""
    changing = [step for step in session.steps if step.files and step.attribution != "person"]
    flagged = {line.path for line in score.flagged}
    named = [step for step in changing if any(f.path in flagged or f.path in score.reason for f in step.files)]
    steps = named or changing or session.steps
    return steps[-1].n if steps else None
