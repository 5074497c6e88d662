"""`max_seconds`, `max_cost_usd`, `max_steps` and `max_lines`."""

from collections.abc import Callable
from typing import Any, NamedTuple

from recorder.deriving.measures import has_transcript
from recorder.model.figures import counted, dollars, seconds
from recorder.model.score import Score
from recorder.model.session import Session
from recorder.model.task import Check
from recorder.scoring.checks.kind import CannotRun, Kind
from recorder.scoring.kit import Kit
from recorder.scoring.work import Work


class _Limit(NamedTuple):
    what: str
    figure: Callable[[Session], float | None]
    shown: Callable[[Any], str]


LIMITS = {
    "max_seconds": _Limit("time", lambda session: session.duration_s, seconds),
    "max_cost_usd": _Limit("cost", lambda session: session.usage.cost_usd, dollars),
    "max_steps": _Limit(
        "number of steps",
        lambda session: session.measures.steps if has_transcript(session.steps) else None,
        lambda count: counted(count, "step"),
    ),
    "max_lines": _Limit(
        "number of changed lines",
        lambda session: session.measures.lines_changed,
        lambda count: counted(count, "changed line"),
    ),
}


def _score(check: Check, work: Work, kit: Kit) -> Score:
    limit, allowed = LIMITS[check.kind], getattr(check, check.kind)
    figure = limit.figure(work.session)
    if figure is None and work.whole.agent in ("oracle", "nop"):  # they ask no model and call no tool
        figure = 0
    if figure is None:
        raise CannotRun(f"The session's {limit.what} is unknown.")
    within = figure <= allowed
    reason = f"{limit.shown(figure)}, {'within' if within else 'over'} the limit of {limit.shown(allowed)}."
    return Score(value=within, reason=reason, feedback=reason)


KIND = Kind(_score)
