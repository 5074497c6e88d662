"""Made-up contenders whose true pass rates are known, to see how often the intervals hold them."""

import random
import statistics
from collections import Counter
from functools import cache

from recorder.analysis.intervals import (
    Tally,
    difference_interval,
    rate_interval,
    similar_tasks_difference,
    similar_tasks_interval,
)

UNEVEN = (1, 2, 10)
# Tasks, and the numbers of repeats from which each contender draws one for each task.
DESIGNS = [(1, (1,)), (1, (5,)), (1, (20,)), (3, (1,)), (3, (5,)), (3, UNEVEN), (10, (1,)), (10, (5,)), (10, UNEVEN)]
RATES = [(0.5, 3), (0.8, 0.3), (0.97, 10)]  # mean and evenness
UNEQUAL = [(0.9, 0.4), (0.98, 0.9)]
EQUAL = [(0.5, 0.5), (0.95, 0.95)]


def task_rate(chance, mean, evenness=3.0):
    """Tasks differ in difficulty: the lower the evenness, the more are nearly always or nearly never passed."""
    return chance.betavariate(mean * evenness, (1 - mean) * evenness)


def attempt(chance, rate, repeats):
    return Tally(sum(chance.random() < rate for _ in range(repeats)), repeats)


@cache
def _intervals(matches):
    return difference_interval(dict(matches)), similar_tasks_difference(dict(matches))


def _trial(chance, tasks, repeats, means, evenness):
    """True rates and tallies by task. Contenders with the same mean are equal on every task."""
    rates = [[task_rate(chance, mean, evenness) for _ in range(tasks)] for mean in means]
    if means[0] == means[-1]:
        rates = [rates[0]] * len(means)
    return rates, [[attempt(chance, rate, chance.choice(repeats)) for rate in side] for side in rates]


def rate_coverage(tasks, repeats, mean, trials, evenness=3.0):
    """How often the interval about these tasks, and that about similar ones, holds its truth."""
    chance = random.Random(1)
    these = similar = 0
    for _ in range(trials):
        (rates,), (tallies,) = _trial(chance, tasks, repeats, [mean], evenness)
        counts = [tally.attempts for tally in tallies]
        low, high = rate_interval(sum(tally.passed for tally in tallies), sum(counts))
        these += low <= statistics.fmean(rates, counts) <= high
        low, high = similar_tasks_interval(list(Counter(tally.rate for tally in tallies).items()))
        similar += low <= mean <= high
    return these / trials, similar / trials


def difference_coverage(tasks, repeats, means, trials, evenness=3.0):
    """How often each of the two intervals holds its true difference, and how often the first leaves out zero."""
    chance = random.Random(2)
    these = similar = called = 0
    for _ in range(trials):
        (a, b), tallies = _trial(chance, tasks, repeats, means, evenness)
        (low, high), (lowest, highest) = _intervals(frozenset(Counter(zip(*tallies, strict=True)).items()))
        similar += lowest <= means[0] - means[1] <= highest
        these += low <= statistics.fmean(a) - statistics.fmean(b) <= high
        called += not low <= 0 <= high
    return these / trials, similar / trials, called / trials
