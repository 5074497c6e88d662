"""The little numerical work that the intervals need. SciPy takes longer to import than a comparison takes to run."""

import math
from collections.abc import Callable
from functools import lru_cache
from statistics import NormalDist


@lru_cache(maxsize=64)
def critical_z(alpha: float) -> float:
    """Two-sided."""
    return NormalDist().inv_cdf(1 - alpha / 2)


def find_root(f: Callable[[float], float], start: float, end: float, tolerance: float = 1e-6) -> float:
    """Where f crosses zero, by false position (Illinois). Its signs at the two ends must differ."""
    at_start, at_end = f(start), f(end)
    while abs(at_end) > tolerance and abs(end - start) > 1e-13:
        middle = end - at_end * (end - start) / (at_end - at_start)
        at_middle = f(middle)
        if at_middle * at_end < 0:
            start, at_start = end, at_end
        else:
            at_start /= 2
        end, at_end = middle, at_middle
    return end


@lru_cache(maxsize=4096)
def beta_quantile(chance: float, a: float, b: float) -> float:
    """By Newton's method on the log odds, where the log of the lower tail is concave and so it always converges."""
    if chance > 0.5:
        return 1 - beta_quantile(1 - chance, b, a)
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    log_odds = math.log(a / b) - critical_z(2 * chance) * math.sqrt(1 / a + 1 / b)
    for _ in range(100):
        x = logistic(log_odds)
        if x < 1e-100:
            return 0.0
        log_density = a * math.log(x) + b * math.log1p(-x) - log_beta
        if x < (a + 1) / (a + b + 2):
            log_tail = log_density + math.log(_continued_fraction(x, a, b) / a)
        else:
            log_tail = math.log1p(-math.exp(log_density) * _continued_fraction(1 - x, b, a) / b)
        step = (log_tail - math.log(chance)) * math.exp(log_tail - log_density)
        log_odds -= step
        if abs(step) < 1e-5:  # the next step would be about its square
            break
    return logistic(log_odds)


def logistic(log_odds: float) -> float:
    odds = math.exp(-abs(log_odds))
    return (1 if log_odds >= 0 else odds) / (1 + odds)


def _continued_fraction(x: float, a: float, b: float) -> float:
    """That of the incomplete beta function, by Lentz's method."""
    c, d = 1.0, 1 / (1 - (a + b) * x / (a + 1))
    value = d
    for m in range(1, 10_000):
        n = a + 2 * m
        for term in (m * (b - m) * x / ((n - 1) * n), -(a + m) * (a + b + m) * x / (n * (n + 1))):
            c, d = 1 + term / c, 1 / (1 + term * d)
            value *= c * d
        if abs(c * d - 1) < 1e-11:
            break
    return value
