"""Findings as plain sentences."""

from collections.abc import Sequence

from recorder.analysis.result import ContenderResult, Difference, Interval, TaskFlag
from recorder.model.figures import UNKNOWN, counted

TASK_FLAGS: dict[TaskFlag, str] = {
    "everyone_passes": "everyone passes",
    "no_one_passes": "no one passes",
    "against_the_suite": "ranks against the other tasks",
}


def points(difference: float | None) -> str:
    return UNKNOWN if difference is None else f"{difference * 100:+.0f}"


def points_range(interval: Interval | None) -> str:
    return UNKNOWN if interval is None else f"{points(interval[0])} to {points(interval[1])}"


def percent_range(interval: Interval | None) -> str:
    return UNKNOWN if interval is None else f"{interval[0] * 100:.0f}-{interval[1]:.0%}"


def about(count: int) -> str:
    """To two figures, which is more than such an estimate is good for."""
    return f"about {round(count, 2 - len(str(count))):,}"


def verdict(pair: Difference) -> str:
    if pair.difference is None or pair.ci is None:
        return f"{pair.a} and {pair.b} have a verdict on no shared task, so they cannot be compared."
    low, high = pair.ci
    ahead, behind, interval = (pair.a, pair.b, pair.ci) if pair.difference >= 0 else (pair.b, pair.a, (-high, -low))
    gap = f"{abs(pair.difference) * 100:.0f} points ({points_range(interval)})"
    first = " on the first try" if pair.basis == "first_try" else ""
    if pair.verdict == "different":
        return f"{ahead} passes more often{first} than {behind}, by {gap}."
    if pair.verdict == "depends_on_errors":
        return (
            f"No winner: {ahead} leads {behind}{first} by {gap}, but not if errors count as failures. "
            "See `recorder triage`, then run those again."
        )
    return f"The data cannot tell {ahead} from {behind}{first}: the gap is {gap}. {_what_it_would_take(pair)}"


def _what_it_would_take(pair: Difference) -> str:
    return (
        f"A real gap of {(pair.gap_sought or 0) * 100:.0f} points would take "
        f"{about(pair.more_sessions or 0)} more sessions of the two to show."
    )


def headline(contenders: Sequence[ContenderResult], pairs: Sequence[Difference], winner: str | None) -> str:
    judged = [contender for contender in contenders if contender.pass_rate is not None]
    if not contenders:
        return "No sessions to compare. Make some with: recorder run TASK -a AGENT:MODEL -a OTHER:MODEL"
    if not judged:
        return _why_no_verdict(contenders)
    if len(judged) == 1:
        only = "Only one contender" + (" has a verdict" if contenders[1:] else "")
        return f"{only}, so there is no ranking. Run another on the same tasks."
    if all(pair.verdict == "no_shared_task" for pair in pairs):
        return "No shared task has a verdict for two contenders, so there is no ranking. Run them on the same tasks."
    if len(pairs) == 1:
        return pairs[0].sentence
    if winner:
        first = " on the first try" if any(p.basis == "first_try" for p in pairs if winner in (p.a, p.b)) else ""
        return f"{winner} passes more often{first} than every other contender on these tasks."
    if doubtful := [pair for pair in pairs if pair.verdict == "depends_on_errors"]:
        return doubtful[0].sentence
    if clear := sum(pair.verdict == "different" for pair in pairs):
        return f"No single winner: {clear} of {counted(len(pairs), 'pair')} can be told apart, but no one beats all."
    easiest = min((pair for pair in pairs if pair.more_sessions), key=lambda pair: pair.more_sessions or 0)
    return f"No winner: the data cannot tell these pass rates apart. {_what_it_would_take(easiest)}"


def _why_no_verdict(contenders: Sequence[ContenderResult]) -> str:
    sessions = sum(contender.sessions for contender in contenders)
    if not sessions:
        return "These tasks are unranked: they are shown and costed, but there is no ranking."
    if sessions == sum(contender.errors for contender in contenders):
        return "There are only errors, so there is no ranking. See why with: recorder triage"
    return "No session has a verdict, so there is no ranking. Add checks to the task, then: recorder rescore"
