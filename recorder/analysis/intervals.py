"""Intervals for pass rates and their differences. docs/comparing.md says why these, and what they cannot do."""

import math
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from recorder.analysis.distributions import beta_quantile, critical_z, find_root
from recorder.analysis.result import Interval

ALPHA = 0.05
Z_FOR_POWER = 0.8416  # an 80% chance of showing a real gap


class Tally(NamedTuple):
    passed: int
    attempts: int

    @property
    def rate(self) -> float:
        return self.passed / self.attempts


# Two contenders' tallies on one task, with the number of tasks that came out just so. Few differ, so sums are short.
Matches = Mapping[tuple[Tally, Tally], int]


def rate_interval(passed: int, attempts: int) -> Interval:
    """Clopper-Pearson. Tasks of unequal difficulty only make the count steadier than it assumes."""
    failed = attempts - passed
    return (
        beta_quantile(ALPHA / 2, passed, failed + 1) if passed else 0.0,
        beta_quantile(1 - ALPHA / 2, passed + 1, failed) if failed else 1.0,
    )


def similar_tasks_interval(values: list[tuple[float, int]], alpha: float = ALPHA) -> Interval:
    """For the mean of a figure in 0..1 over tasks like these, from (value, number of tasks with it).

    Gaffke's bound, with a beta distribution of the same mean and variance in place of sampling. Each end allows for
    one unseen task at the extreme, so a few tasks that happen to agree do not give a narrow interval.
    """
    return _lower_bound(values, alpha), 1 - _lower_bound([(1 - value, tasks) for value, tasks in values], alpha)


def similar_tasks_difference(matches: Matches, alpha: float = ALPHA) -> Interval:
    low, high = similar_tasks_interval([((a.rate - b.rate + 1) / 2, n) for (a, b), n in matches.items()], alpha)
    return 2 * low - 1, 2 * high - 1


def _lower_bound(values: list[tuple[float, int]], alpha: float) -> float:
    count = sum(tasks for _, tasks in values) + 1
    mean = sum(value * tasks for value, tasks in values) / count
    if mean == 0:
        return 0.0
    variance = (sum(value * value * tasks for value, tasks in values) / count - mean * mean) / (count + 1)
    size = mean * (1 - mean) / variance - 1
    return beta_quantile(alpha / 2, mean * size, (1 - mean) * size)


def mean_difference(matches: Matches) -> float:
    # Rounded, so that gaps that cancel give a true zero.
    return round(sum((a.rate - b.rate) * tasks for (a, b), tasks in matches.items()) / sum(matches.values()), 12) + 0.0


def difference_interval(matches: Matches, alpha: float = ALPHA) -> Interval:
    """Miettinen and Nurminen's score interval, stratified by task, with Hauck and Anderson's continuity correction."""
    tasks = sum(matches.values())
    correction = 0.5 / (tasks * min(min(a.attempts, b.attempts) for a, b in matches))
    strata = [(a.rate, a.attempts, b.rate, b.attempts, count) for (a, b), count in matches.items()]
    observed, z = mean_difference(matches), critical_z(alpha)

    @cache
    def excess(gap: float) -> float:
        return abs(gap - observed) - correction - z * math.sqrt(_summed_variance(strata, gap)) / tasks

    def end(limit: float) -> float:
        start = observed + limit * correction
        if start * limit >= 1:
            return limit
        # With much data the variance hardly moves, and the end lies just short of this guess.
        guess = start - 1.1 * limit * excess(start)
        return find_root(excess, start, guess if abs(guess) < 1 and excess(guess) > 0 else limit)

    return end(-1.0), end(1.0)


def _summed_variance(strata: list[tuple[float, int, float, int, int]], gap: float) -> float:
    """Of the tasks' differences, at the likeliest two rates that lie `gap` apart. Those solve a cubic."""
    total = 0.0
    lowest, highest = max(0.0, gap), min(1.0, 1 + gap)
    for rate_a, n_a, rate_b, n_b, count in strata:
        ratio = n_b / n_a
        b = -(1 + ratio + rate_a + ratio * rate_b + gap * (ratio + 2)) / (3 + 3 * ratio)
        c = (gap * gap + gap * (2 * rate_a + ratio + 1) + rate_a + ratio * rate_b) / (3 + 3 * ratio)
        v = b * b * b - 1.5 * b * c - rate_a * gap * (1 + gap) / (2 + 2 * ratio)
        p = -b
        if (square := b * b - c) > 1e-15:
            u = math.sqrt(square)
            cosine = v / (u * square)
            angle = 0.0 if cosine >= 1 else math.pi if cosine <= -1 else math.acos(cosine)
            p += 2 * u * math.cos((math.pi + angle) / 3)
        p = lowest if p < lowest else highest if p > highest else p
        q = p - gap
        total += count * (p * (1 - p) / n_a + q * (1 - q) / n_b) * (n_a + n_b) / (n_a + n_b - 1)
    return max(total, 0.0)


def sessions_to_show(matches: Matches, gap: float, alpha: float) -> int:
    """About how many more sessions, of both contenders together, would show a real gap of this size."""
    tasks = sum(matches.values())
    noise = 0.0
    for (a, b), count in matches.items():
        passed, attempts = a.passed + b.passed, a.attempts + b.attempts
        noise += count * passed * (attempts - passed) / (attempts * (attempts - 1)) / tasks
    # A few sessions that agree are weak evidence of steadiness, so two coin tosses are mixed in.
    evidence = sum(count * (a.attempts + b.attempts - 1) for (a, b), count in matches.items())
    noise = (noise * evidence + 2 * 0.25) / (evidence + 2)
    noise = min(0.25, max(noise, gap / 2 * (1 - gap / 2)))  # no two rates so far apart can be steadier
    each = 2 * noise * ((critical_z(alpha) + Z_FOR_POWER) / gap) ** 2 + 1 / gap
    repeats = math.ceil(each / tasks)
    missing = sum(count * max(0, repeats - side.attempts) for sides, count in matches.items() for side in sides)
    return max(missing, 2 * tasks)


def pass_at_k(tally: Tally, k: int) -> float:
    """The chance that k of these attempts, drawn without replacement, hold a pass."""
    return 1 - math.comb(tally.attempts - tally.passed, k) / math.comb(tally.attempts, k)


def pass_hat_k(tally: Tally, k: int) -> float:
    """The chance that they all pass."""
    return math.comb(tally.passed, k) / math.comb(tally.attempts, k)


def spanning(first: Interval, second: Interval) -> Interval:
    """We can never be surer about tasks like these than about these."""
    return min(first[0], second[0]), max(first[1], second[1])
