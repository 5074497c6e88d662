"""Strengths from wins: the chance that i is preferred to j is logistic(strength i - strength j)."""

import math
from collections.abc import Mapping

from recorder.analysis.distributions import logistic

# A wide normal prior keeps the strength of a contender that never lost finite.
PRIOR_SD = 2.5

Matrix = list[list[float]]


def fit(size: int, wins: Mapping[tuple[int, int], float], prior_sd: float = PRIOR_SD) -> tuple[list[float], Matrix]:
    """Strengths with a mean of 0, and their covariance. `wins[i, j]` is how often i was preferred to j."""
    strengths = [0.0] * size
    for _ in range(200):
        slope = [-strength / prior_sd**2 for strength in strengths]
        information = [[(i == j) / prior_sd**2 for j in range(size)] for i in range(size)]
        for (i, j), count in wins.items():
            chance = logistic(strengths[i] - strengths[j])
            weight = count * chance * (1 - chance)
            for one, other, sign in ((i, j, 1), (j, i, -1)):
                slope[one] += sign * count * (1 - chance)
                information[one][one] += weight
                information[one][other] -= weight
        covariance = _inverse(information)
        steps = [sum(x * y for x, y in zip(row, slope, strict=True)) for row in covariance]
        longest = max(map(abs, steps))
        strengths = [strength + step / max(1, longest) for strength, step in zip(strengths, steps, strict=True)]
        if longest < 1e-7:
            break
    # Votes say nothing of the mean, whose variance is therefore the prior's. Take that out.
    return strengths, [[value - prior_sd**2 / size for value in row] for row in covariance]


def gap_in_errors(i: int, j: int, strengths: list[float], covariance: Matrix) -> float:
    """How far i is ahead of j, in standard errors."""
    return (strengths[i] - strengths[j]) / math.sqrt(covariance[i][i] + covariance[j][j] - 2 * covariance[i][j])


def _inverse(matrix: Matrix) -> Matrix:
    """By Gauss-Jordan. The matrix is positive definite, so no rows need swapping."""
    size = len(matrix)
    rows = [row + [float(i == j) for j in range(size)] for i, row in enumerate(matrix)]
    for i in range(size):
        pivot = [value / rows[i][i] for value in rows[i]]
        rows = [[x - row[i] * y for x, y in zip(row, pivot, strict=True)] for row in rows]
        rows[i] = pivot
    return [row[size:] for row in rows]
