"""The intervals keep their promises. Every simulation is seeded; RECORDER_LONG_TESTS makes them longer."""

import itertools
import math
import os
import random
from collections import Counter

import pytest
from scipy import stats

from recorder.analysis import bradley_terry
from recorder.analysis.distributions import logistic
from recorder.analysis.intervals import Tally, difference_interval, sessions_to_show
from tests.analysis.simulation import DESIGNS, EQUAL, RATES, UNEQUAL, attempt, difference_coverage, rate_coverage

TRIALS = 5000 if os.environ.get("RECORDER_LONG_TESTS") else 1000


@pytest.mark.parametrize(("tasks", "repeats"), DESIGNS)
def test_pass_rate_intervals_cover_the_truth(tasks, repeats):
    for mean, evenness in RATES:
        assert min(rate_coverage(tasks, repeats, mean, TRIALS, evenness)) >= 0.93


@pytest.mark.parametrize(("tasks", "repeats"), DESIGNS)
def test_difference_intervals_cover_the_truth(tasks, repeats):
    for means in UNEQUAL:
        these, similar, _ = difference_coverage(tasks, repeats, means, TRIALS // 2)
        assert min(these, similar) >= 0.93


@pytest.mark.parametrize(("tasks", "repeats"), DESIGNS)
def test_equal_contenders_are_rarely_called_different(tasks, repeats):
    for means in EQUAL:
        assert difference_coverage(tasks, repeats, means, TRIALS)[2] <= 0.06


def test_a_large_gap_is_detected():
    assert difference_coverage(10, (5,), (0.9, 0.4), TRIALS)[2] >= 0.9


@pytest.mark.parametrize(("n", "m"), [(1, 1), (2, 2), (4, 4), (10, 10), (1, 30), (1, 100), (3, 12)])
def test_on_one_task_the_exact_coverage_holds_at_every_rate(n, m):
    outcomes = itertools.product(range(n + 1), range(m + 1))
    intervals = {(x, y): difference_interval({(Tally(x, n), Tally(y, m)): 1}) for x, y in outcomes}
    rates = [0.01, 0.05, 0.08, 0.15, 0.3, 0.5, 0.7, 0.85, 0.92, 0.95, 0.99]
    chances = {(size, p): stats.binom.pmf(range(size + 1), size, p) for size in (n, m) for p in rates}
    for p, q in itertools.product(rates, rates):
        held = [chances[n, p][x] * chances[m, q][y] for (x, y), (lo, hi) in intervals.items() if lo <= p - q <= hi]
        assert sum(held) >= (0.94 if p == q else 0.93), (p, q)


def test_the_sessions_that_it_would_take_are_about_enough():
    more = sessions_to_show({(Tally(4, 5), Tally(3, 5)): 4}, gap=0.2, alpha=0.05)
    chance, repeats = random.Random(3), 5 + more // 8
    runs = (
        Counter((attempt(chance, 0.8, repeats), attempt(chance, 0.6, repeats)) for _ in range(4)) for _ in range(400)
    )
    assert 0.75 <= sum(difference_interval(run)[0] > 0 for run in runs) / 400 <= 0.92


@pytest.mark.parametrize("votes", [2, 20])
def test_strength_intervals_cover_the_truth(votes):
    chance, truth, covered = random.Random(4), [1.2, 0, -1.2], 0
    for _ in range(TRIALS):
        wins = {}
        for i, j in itertools.combinations(range(3), 2):
            wins[i, j] = attempt(chance, logistic(truth[i] - truth[j]), votes).passed
            wins[j, i] = votes - wins[i, j]
        strengths, covariance = bradley_terry.fit(3, wins)
        covered += sum(abs(strengths[i] - truth[i]) <= 1.96 * math.sqrt(covariance[i][i]) for i in range(3))
    assert covered / (3 * TRIALS) >= 0.93
