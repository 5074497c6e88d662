"""One contender against another, on the tasks that they share."""

from collections import Counter
from collections.abc import Iterable
from itertools import combinations
from typing import Literal

from recorder.analysis import wording
from recorder.analysis.grouping import Attempts, Entry, Field, basis_for
from recorder.analysis.intervals import (
    ALPHA,
    Matches,
    Tally,
    difference_interval,
    mean_difference,
    sessions_to_show,
    similar_tasks_difference,
    spanning,
)
from recorder.analysis.result import Basis, Difference, Effect

SMALLEST_GAP_SOUGHT = 0.1

Meetings = list[tuple[Attempts, Attempts]]


def meetings(a: Entry, b: Entry, tasks: Iterable[str]) -> Meetings:
    return [(a.attempts[task], b.attempts[task]) for task in tasks if task in a.attempts and task in b.attempts]


def alpha_for(family: Iterable[Meetings]) -> float:
    """Bonferroni's share for each comparison that can be made."""
    return ALPHA / max(1, sum(any(_judged(a) and _judged(b) for a, b in met) for met in family))


def _judged(attempts: Attempts) -> bool:
    return attempts.tallies["outcome"].attempts > 0


def _matches(tallies: Iterable[tuple[Tally, Tally]]) -> Matches:
    return {(a, b): count for (a, b), count in Counter(tallies).items() if a.attempts and b.attempts}


def difference(a: str, b: str, met: Meetings, basis: Basis, alpha: float) -> Difference:
    matches = _matches([(x.tallies[basis], y.tallies[basis]) for x, y in met])
    found = Difference(
        a=a, b=b, basis=basis, shared_tasks=sum(matches.values()), confidence=1 - alpha, verdict="no_shared_task"
    )
    if matches:
        gap = found.difference = mean_difference(matches)
        low, high = found.ci = difference_interval(matches, alpha)
        found.difference_with_errors = _with_errors_as_failures(met, basis)
        if found.shared_tasks > 1:
            found.ci_similar_tasks = spanning(found.ci, similar_tasks_difference(matches, alpha))
        if low <= 0 <= high:
            found.verdict, found.gap_sought = "cannot_tell", max(abs(gap), SMALLEST_GAP_SOUGHT)
            found.more_sessions = sessions_to_show(matches, found.gap_sought, alpha)
        elif found.difference_with_errors * gap <= 0:
            found.verdict = "depends_on_errors"
        else:
            found.verdict, found.winner = "different", a if gap > 0 else b
    found.sentence = wording.verdict(found)
    return found


def _with_errors_as_failures(met: Meetings, basis: Basis) -> float:
    return mean_difference(_matches([(a.with_errors[basis], b.with_errors[basis]) for a, b in met]))


def all_pairs(entries: list[Entry], field: Field) -> list[Difference]:
    family = {(a, b): meetings(a, b, field.main) for a, b in combinations(entries, 2)}
    alpha = alpha_for(family.values())
    return [difference(a.label, b.label, met, basis_for([a, b]), alpha) for (a, b), met in family.items()]


def model_name(entry: Entry) -> str | None:
    """Without its provider, which some agents want in front and others do not."""
    model = entry.identity.model
    return model if model is None or entry.identity.scripted else model.rpartition("/")[2]


def effects(field: Field) -> list[Effect]:
    """Where a model ran in several agents: agents with the model held the same, and models with the agent."""
    newest = {(entry.identity.agent, model): entry for entry in field.poolable if (model := model_name(entry))}
    if len({model for _, model in newest}) == len(newest):
        return []
    by_model = {(model, agent): entry for (agent, model), entry in newest.items()}
    return _effects_of("agent", newest, field) + _effects_of("model", by_model, field)


def _effects_of(of: Literal["agent", "model"], entries: dict[tuple[str, str], Entry], field: Field) -> list[Effect]:
    """`entries` is keyed by what varies, then by what is held the same."""
    rivals: dict[tuple[str, str], dict[str, tuple[Entry, Entry]]] = {}
    for (a, held), (b, other) in combinations(sorted(entries), 2):
        if held == other:
            rivals.setdefault((a, b), {})[held] = entries[a, held], entries[b, held]
    family = {
        names: [meeting for a, b in within.values() for meeting in meetings(a, b, field.main)]
        for names, within in rivals.items()
    }
    alpha = alpha_for(family.values())
    found = []
    for names, within in rivals.items():
        basis = basis_for(entry for both in within.values() for entry in both)
        shared = {
            task
            for a, b in within.values()
            for task in a.on(field.main).keys() & b.attempts.keys()
            if _judged(a.attempts[task]) and _judged(b.attempts[task])
        }
        if shared:
            # A task met under two models is still one task, so these meetings say nothing of tasks like them.
            figures = dict(difference(*names, family[names], basis, alpha))
            figures.update(shared_tasks=len(shared), ci_similar_tasks=None)
            found.append(Effect(**figures, of=of, within=list(within)))
    return found
