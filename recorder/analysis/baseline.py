"""Did the change help? A candidate against its baseline: what was fixed, what broke, and whether a gain carries over."""

from typing import Literal

from recorder.analysis import wording
from recorder.analysis.contenders import pooled_rate
from recorder.analysis.grouping import Attempts, Entry, Field, basis_for
from recorder.analysis.intervals import difference_interval
from recorder.analysis.pairs import alpha_for, difference, meetings, model_name
from recorder.analysis.result import Basis, Change, Difference, TaskChange
from recorder.analysis.selection import VERDICTS, is_contender, listed
from recorder.model.errors import RecorderError
from recorder.model.session import Contender

LARGE_MOVE = 0.5  # a task's pass rate that moves this far is listed even where it may be chance
CARRIED_OVER = 1 / 3  # the share of a gain that should show on held-out tasks too


def named_entries(field: Field, reference: str) -> list[Entry]:
    """By label, or as AGENT[:MODEL]. Of several configurations, the one that was last used longest ago."""
    if labelled := [entry for entry in field.entries if entry.label == reference]:
        return labelled
    wanted = Contender.parse(reference)
    named = [entry for entry in field.entries if is_contender(wanted, *entry.identity[:2])]
    if not named:
        raise RecorderError(
            f"The baseline {reference!r} is neither a batch nor a contender here. "
            f"Give a batch's ID, `previous`, or one of: {listed([entry.label for entry in field.entries])}."
        )
    return list({entry.identity.model: entry for entry in reversed(named)}.values())


def pair_off(baselines: list[Entry], candidates: list[Entry], notes: list[str]) -> list[tuple[Entry, Entry]]:
    """Each candidate with its former self, else the one baseline with its model or its agent, else the only one."""
    found = []
    for candidate in candidates:
        same_agent = [entry for entry in baselines if entry.identity.agent == candidate.identity.agent]
        same_model = [entry for entry in baselines if model_name(entry) == model_name(candidate)]
        itself = [entry for entry in same_agent if entry.identity.model == candidate.identity.model]
        single = [options[0] for options in (itself[-1:], same_model, same_agent, baselines) if len(options) == 1]
        if single:
            found.append((single[0], candidate))
        else:
            notes.append(f"No one contender of the baseline matches {candidate.label}. Name one with --baseline.")
    return found


def changes(pairs: list[tuple[Entry, Entry]], field: Field) -> list[Change]:
    alpha = alpha_for(meetings(*pair, field.main + field.held_out) for pair in pairs)
    return [_change(baseline, candidate, field, alpha) for baseline, candidate in pairs]


def _change(baseline: Entry, candidate: Entry, field: Field, alpha: float) -> Change:
    basis = basis_for([baseline, candidate])
    main, held_out = (
        difference(candidate.label, baseline.label, meetings(candidate, baseline, tasks), basis, alpha)
        for tasks in (field.main, field.held_out)
    )
    before, after = (
        {task: each for task, each in entry.on(field.main + field.held_out).items() if each.tallies[basis].attempts}
        for entry in (baseline, candidate)
    )
    shared = [task for task in before if task in after]
    moves = [
        _task_change(task, field.tasks[task].held_out, before[task], after[task], basis, alpha / len(shared))
        for task in shared
    ]
    fixed = [move for move in moves if move and _gain(move) > 0]
    broke = [move for move in moves if move and _gain(move) < 0]
    held_out_rates = [before[task].tallies[basis].rate for task in field.held_out if task in before and task in after]
    change = Change(
        baseline=baseline.label,
        candidate=candidate.label,
        candidate_agent=candidate.identity.agent,
        difference=main,
        held_out=held_out if field.held_out else None,
        fixed=fixed,
        broke=broke,
        untested=[task for task in before if task not in after],
        regression=_fell(main) or _fell(held_out) or any(move.clear or _gain(move) == -1 for move in broke),
        overfitting=_overfitting(main, held_out, held_out_rates),
        sentences=[],
    )
    change.sentences = wording.change_sentences(change)
    return change


def _gain(move: TaskChange) -> float:
    return (move.after.pass_rate or 0) - (move.before.pass_rate or 0)


def _fell(pair: Difference) -> bool:
    return pair.winner == pair.b


def _task_change(
    task: str, held_out: bool, before: Attempts, after: Attempts, basis: Basis, alpha: float
) -> TaskChange | None:
    gain = round(after.tallies[basis].rate - before.tallies[basis].rate, 12)
    if not gain:
        return None
    low, high = difference_interval({(after.tallies[basis], before.tallies[basis]): 1}, alpha)
    clear = not low <= 0 <= high
    if not clear and abs(gain) < LARGE_MOVE:
        return None
    return TaskChange(
        task=task,
        held_out=held_out,
        before=pooled_rate([before], basis),
        after=pooled_rate([after], basis),
        clear=clear,
        before_session=_newest(before, basis, passed=gain < 0),
        after_session=_newest(after, basis, passed=gain > 0),
    )


def _newest(attempts: Attempts, basis: Basis, *, passed: bool) -> str:
    return next(
        result.id
        for result in reversed(attempts.results)
        if result.outcome in VERDICTS
        and passed == (result.first_try if basis == "first_try" else result.outcome == "passed")
    )


def _overfitting(main: Difference, held_out: Difference, rates: list[float]) -> Literal["likely", "possible"] | None:
    """`rates` are the baseline's on held-out tasks: where it already passes, there is no room for a gain to show."""
    if main.difference is None or held_out.difference is None or main.difference <= 0:
        return None
    room = 1 - sum(rates) / len(rates)
    if held_out.difference >= CARRIED_OVER * min(main.difference, room):
        return None
    if main.winner == main.a:
        return "likely"
    return "possible" if main.difference >= LARGE_MOVE else None
