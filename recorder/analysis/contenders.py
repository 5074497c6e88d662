"""Each contender's own figures."""

import statistics
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from recorder.analysis.grouping import Attempts, Entry, Field, pooled
from recorder.analysis.intervals import Tally, pass_at_k, pass_hat_k, rate_interval, similar_tasks_interval, spanning
from recorder.analysis.result import Basis, ContenderResult, Rate, RateWithInterval
from recorder.analysis.selection import VERDICTS

LARGEST_DEFAULT_K = 5


def known(values: Iterable[float | None]) -> list[float]:
    return [value for value in values if value is not None]


def mean(values: Sequence[float]) -> float | None:
    return sum(values) / len(values) if values else None


def percentile(values: Sequence[float], percent: int) -> float | None:
    if len(values) < 2:
        return mean(values)
    return statistics.quantiles(values, n=100, method="inclusive")[percent - 1]


def rate_of(tally: Tally, errors: int = 0) -> Rate:
    rate = tally.rate if tally.attempts else None
    return Rate(passed=tally.passed, failed=tally.attempts - tally.passed, errors=errors, pass_rate=rate)


def pooled_rate(attempts: Collection[Attempts], basis: Basis = "outcome") -> Rate:
    return rate_of(pooled(attempts, basis), sum(each.errors for each in attempts))


def default_k(field: Field) -> int:
    """The most attempts that every contender has on every task where it has any, so that all share one k."""
    counts = [each.tallies["outcome"].attempts for entry in field.entries for each in entry.on(field.main).values()]
    return min(min(filter(None, counts), default=1), LARGEST_DEFAULT_K)


def summarise(entry: Entry, field: Field, k: int) -> ContenderResult:
    attempts = entry.on(field.main).values()
    held_out = entry.on(field.held_out).values()
    everything = [result for each in entry.attempts.values() for result in each.results]
    results = [result for each in attempts for result in each.results]
    finished = [result for result in results if result.outcome != "error"]
    judged = [result for result in finished if result.outcome in VERDICTS]
    rate = _with_interval(attempts)
    tallies = [each.tallies["outcome"] for each in attempts if each.tallies["outcome"].attempts]
    enough = [tally for tally in tallies if tally.attempts >= k]
    task_rates = list(Counter(tally.rate for tally in tallies).items())
    outside = known(result.out_of_scope_lines for result in finished)
    times = known(result.duration_s for result in finished)
    calls = sum(result.tool_calls for result in finished)
    judged_cost = mean(known(result.cost_usd for result in judged))
    spent = known(result.cost_usd for result in everything)
    verdicts = Counter(check for result in finished for check in result.checks)
    return ContenderResult(
        **dict(rate),
        label=entry.label,
        agent=entry.identity.agent,
        model=entry.identity.model,
        scripted=entry.identity.scripted,
        agent_config=entry.identity.config,
        agent_versions=sorted({result.agent_version for result in everything if result.agent_version}),
        correctable=entry.correctable,
        sessions=len(results),
        unscored=len(finished) - len(judged),
        retried=sum(result.retried for result in results),
        error_causes=Counter(result.cause or "unknown" for result in results if result.outcome == "error"),
        tasks=len(tallies),
        ci_similar_tasks=spanning(rate.ci, similar_tasks_interval(task_rates)) if rate.ci and tallies[1:] else None,
        first_try_rate=mean([result.first_try for result in judged]),
        k=k if enough else None,
        pass_at_k=mean([pass_at_k(tally, k) for tally in enough]),
        pass_hat_k=mean([pass_hat_k(tally, k) for tally in enough]),
        mean_corrections=mean([result.corrections for result in judged]) if entry.correctable else None,
        scope_creep_rate=mean([lines > 0 for lines in outside]),
        mean_out_of_scope_lines=mean(outside),
        tool_calls=calls,
        tool_reliability=1 - sum(result.failed_calls for result in finished) / calls if calls else None,
        median_s=percentile(times, 50),
        p90_s=percentile(times, 90),
        mean_cost_usd=mean(known(result.cost_usd for result in finished)),
        cost_per_pass_usd=judged_cost / rate.pass_rate if judged_cost is not None and rate.pass_rate else None,
        total_cost_usd=sum(spent) if spent else None,
        checks={
            name: rate_of(Tally(verdicts[name, True], verdicts[name, True] + verdicts[name, False]))
            for name in dict.fromkeys(name for name, _ in verdicts)
        },
        held_out=_with_interval(held_out) if held_out else None,
    )


def _with_interval(attempts: Collection[Attempts]) -> RateWithInterval:
    tally = pooled(attempts)
    return RateWithInterval(**dict(pooled_rate(attempts)), ci=rate_interval(*tally) if tally.attempts else None)
