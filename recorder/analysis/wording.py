"""Findings as plain sentences."""

from collections.abc import Sequence

from recorder.analysis.result import Change, ContenderResult, Difference, Interval, TaskFlag
from recorder.analysis.selection import listed
from recorder.model.figures import UNKNOWN, counted

TASK_FLAGS: dict[TaskFlag, str] = {
    "everyone_passes": "everyone passes",
    "no_one_passes": "no one passes",
    "against_the_suite": "ranks against the other tasks",
}


def points(difference: float | None) -> str:
    if difference is None:
        return UNKNOWN
    # Near zero a decimal is kept, or an interval that just leaves it out would seem to hold it.
    return f"{difference * 100:+.{int(abs(difference) < 0.0095)}f}" if difference else "0"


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
    gap = f"{points(abs(pair.difference)).lstrip('+')} points ({points_range(interval)})"
    first = " on the first try" if pair.basis == "first_try" else ""
    if pair.verdict == "different":
        return f"{ahead} passes more often{first} than {behind}, by {gap}."
    if pair.verdict == "depends_on_errors":
        return (
            f"No winner: {ahead} leads {behind}{first} by {gap}, but not if errors count as failures. "
            "See `recorder triage`, then run those again."
        )
    return (
        f"The data cannot tell {ahead} from {behind}{first}: the gap is {gap}. {_what_it_would_take(pair, 'the two')}"
    )


def _what_it_would_take(pair: Difference, whom: str) -> str:
    return (
        f"A real gap of {(pair.gap_sought or 0) * 100:.0f} points would take "
        f"{about(pair.more_sessions or 0)} more sessions of {whom} to show."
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
    if len(judged) == 2:
        return next(pair.sentence for pair in pairs if pair.shared_tasks)
    if winner:
        first = " on the first try" if any(p.basis == "first_try" for p in pairs if winner in (p.a, p.b)) else ""
        others = "every other contender" + (" with a verdict" if len(judged) < len(contenders) else "")
        return f"On these tasks, {winner} passes more often{first} than {others}."
    if doubtful := [pair for pair in pairs if pair.verdict == "depends_on_errors"]:
        return doubtful[0].sentence
    if clear := [pair for pair in pairs if pair.winner]:
        detail = f"{len(clear):,} of {len(pairs):,} pairs can be told apart." if clear[1:] else clear[0].sentence
        return f"No one is clearly ahead of all the others. {detail}"
    easiest = min((pair for pair in pairs if pair.more_sessions), key=lambda pair: pair.more_sessions or 0)
    return f"No winner: the data cannot tell these pass rates apart. {_what_it_would_take(easiest, 'a pair')}"


def _why_no_verdict(contenders: Sequence[ContenderResult]) -> str:
    sessions = sum(contender.sessions for contender in contenders)
    if not sessions:
        return "These tasks are unranked: they are shown and costed, but there is no ranking."
    if sessions == sum(contender.errors for contender in contenders):
        return "There are only errors, so there is no ranking. See why with: recorder triage"
    return "No session has a verdict, so there is no ranking. Add checks to the task, then: recorder rescore"


def changes_headline(changes: Sequence[Change]) -> str | None:
    if not any(change.difference.shared_tasks for change in changes):
        return None
    fixed, broke = sum(len(change.fixed) for change in changes), sum(len(change.broke) for change in changes)
    sentences = [f"Against the baseline: {counted(fixed, 'task')} fixed, {broke:,} broken."]
    if better := [change.candidate for change in changes if change.difference.winner == change.candidate]:
        sentences.append(f"Clearly better overall: {listed(better)}.")
    if worse := [change.candidate for change in changes if change.regression]:
        sentences.append(f"With a regression: {listed(worse)}.")
    if not better and not worse:
        sentences.append("The data shows no clear change in pass rate.")
    if suspects := [change.candidate for change in changes if change.overfitting]:
        sentences.append(f"The gain does not carry over to held-out tasks: {listed(suspects)}.")
    return " ".join(sentences)


def change_sentences(change: Change) -> list[str]:
    sentences = [change.difference.sentence]
    if held_out := change.held_out:
        moved = f"{points(held_out.difference)} points ({points_range(held_out.ci)})"
        sentences.append(f"On held-out tasks: {moved if held_out.ci else 'none has a verdict on both sides'}.")
    if change.overfitting:
        sentences.append(overfitting(change))
    if change.untested:
        sentences.append(f"{change.candidate} has no verdict on: {listed(change.untested)}.")
    if change.regression:
        sentences.append(regression(change))
    return sentences


def overfitting(change: Change) -> str:
    held_out = change.held_out.difference if change.held_out else None
    return (
        f"{str(change.overfitting).capitalize()} overfitting: against {change.baseline}, {change.candidate} moves "
        f"{points(change.difference.difference)} points on the other tasks but {points(held_out)} on held-out ones."
    )


def regression(change: Change) -> str:
    what = f"broke {listed([move.task for move in change.broke])}" if change.broke else "passes less often"
    return f"Regression: {change.candidate} {what}."
