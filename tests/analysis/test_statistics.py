"""Our numerical work against SciPy and statsmodels."""

import itertools
import math

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import optimize, stats

from recorder.analysis import bradley_terry
from recorder.analysis.contenders import percentile
from recorder.analysis.distributions import beta_quantile
from recorder.analysis.grid import trend
from recorder.analysis.intervals import (
    Tally,
    _summed_variance,
    difference_interval,
    mean_difference,
    pass_at_k,
    pass_hat_k,
    rate_interval,
    similar_tasks_interval,
)


def tallies(most):
    return st.integers(1, most).flatmap(lambda n: st.builds(Tally, st.integers(0, n), st.just(n)))


matches = st.dictionaries(st.tuples(tallies(30), tallies(30)), st.integers(1, 4), min_size=1, max_size=5)


@given(tallies(12) | tallies(100_000))
def test_rate_interval_is_scipys_exact_one(tally):
    assert rate_interval(*tally) == approx(tuple(stats.binomtest(*tally).proportion_ci()), abs=1e-8)


def test_beta_quantile_far_into_the_tails():
    for chance, a, b in itertools.product([1e-6, 0.025, 0.975], [0.01, 0.5, 2, 30, 1e6], [0.5, 1, 50, 1e6]):
        assert beta_quantile(chance, a, b) == approx(stats.beta.ppf(chance, a, b), abs=1e-8)


@given(tallies(200))
def test_with_one_attempt_a_task_the_clustered_interval_is_the_exact_one(tally):
    values = [(1.0, tally.passed), (0.0, tally.attempts - tally.passed)]
    assert similar_tasks_interval(values) == approx(tuple(stats.binomtest(*tally).proportion_ci()), abs=1e-8)


def test_clustered_interval_is_close_to_the_bound_that_it_approximates():
    rates = [0.2, 0.4, 1.0, 1.0, 0.8, 0.6, 1.0, 0.0]
    weights = stats.dirichlet.rvs([1] * 9, size=50_000, random_state=1)
    sampled = np.quantile(weights @ [*rates, 0], 0.025), np.quantile(weights @ [*rates, 1], 0.975)
    assert similar_tasks_interval([(rate, 1) for rate in rates]) == approx(sampled, abs=0.01)


def likeliest_variance(a, b, gap):
    def cost(p):
        return -stats.binom.logpmf(*a, p) - stats.binom.logpmf(*b, p - gap)

    bounds = max(0, gap), min(1, 1 + gap)
    p = optimize.minimize_scalar(cost, bounds=bounds, options={"xatol": 1e-10}).x
    total = a.attempts + b.attempts
    return (p * (1 - p) / a.attempts + (p - gap) * (1 - p + gap) / b.attempts) * total / (total - 1)


@given(matches)
def test_difference_interval_ends_where_the_score_test_rejects(found):
    tasks, observed = sum(found.values()), mean_difference(found)
    correction = 0.5 / tasks / min(side.attempts for sides in found for side in sides)
    low, high = difference_interval(found)
    assert -1 <= low <= observed <= high <= 1
    assert difference_interval({(b, a): n for (a, b), n in found.items()}) == approx((-high, -low), abs=1e-5)
    if low > -1:
        error = math.sqrt(sum(n * likeliest_variance(a, b, low) for (a, b), n in found.items())) / tasks
        assert observed - low - correction == approx(stats.norm.ppf(0.975) * error, abs=1e-4)


def test_with_no_gap_the_score_is_the_mantel_haenszel_test():
    passes = [(5, 3), (4, 4), (2, 0), (5, 5), (1, 2)]
    variance = _summed_variance([(a / 5, 5, b / 5, 5, 1) for a, b in passes], 0)
    tables = [[[a, 5 - a], [b, 5 - b]] for a, b in passes]
    expected = sm.stats.StratifiedTable(tables).test_null_odds().statistic
    assert (sum(a - b for a, b in passes) / 5) ** 2 / variance == approx(expected)


def test_trend_is_statsmodels_test_of_ordered_association():
    standings, passes = [-0.3, 0.1, 0.25], [Tally(5, 6), Tally(2, 5), Tally(1, 8)]
    table = sm.stats.Table([[tally.attempts - tally.passed, tally.passed] for tally in passes], shift_zeros=False)
    expected = table.test_ordinal_association(row_scores=np.array(standings)).zscore
    assert trend(list(zip(standings, passes, strict=True))) == approx(expected)


@pytest.mark.parametrize("k", [1, 3, 7])
def test_pass_at_k_is_hypergeometric(k):
    for passed in range(8):
        draws = stats.hypergeom(7, passed, k)
        assert (pass_at_k(Tally(passed, 7), k), pass_hat_k(Tally(passed, 7), k)) == approx((draws.sf(0), draws.pmf(k)))


@given(st.lists(st.floats(0, 1e4), min_size=1, max_size=30))
def test_percentiles_are_numpys(times):
    assert [percentile(times, 50), percentile(times, 90)] == approx(np.percentile(times, [50, 90]))


def test_bradley_terry_without_its_prior_is_logistic_regression():
    wins = {(0, 1): 9, (1, 0): 3, (1, 2): 6, (2, 1): 4, (0, 2): 7, (2, 0): 1}
    strengths, covariance = bradley_terry.fit(3, wins, prior_sd=1000)
    fitted = sm.GLM([[9, 3], [6, 4], [7, 1]], [[1, -1], [0, 1], [1, 0]], family=sm.families.Binomial()).fit()
    assert [strengths[i] - strengths[2] for i in (0, 1)] == approx(fitted.params, abs=1e-4)
    assert [bradley_terry.gap_in_errors(i, 2, strengths, covariance) for i in (0, 1)] == approx(
        fitted.tvalues, abs=1e-3
    )
    assert sum(strengths) == approx(0, abs=1e-6)
