"""Token counts, brought to our disjoint ones."""

from recorder.agents.parsing.values import amount, count
from recorder.model.transcript import Request, Usage


def disjoint_usage(
    *,
    input: object,
    output: object,
    cache_read: object = None,
    cache_write: object = None,
    reasoning: object = None,
    cost: object = None,
    input_has_cache: bool = False,
    output_has_reasoning: bool = False,
) -> Usage | None:
    """None if nothing was counted: CLIs write zeros for a request that failed and a cost of 0 for an unknown model."""
    fresh, said, read, written, thought = map(count, (input, output, cache_read, cache_write, reasoning))
    if not (fresh or said or read or written or thought):
        return None
    if input_has_cache and fresh:
        fresh = max(fresh - (read or 0) - (written or 0), 0)
    if output_has_reasoning and said:
        said = max(said - (thought or 0), 0)
    cost_usd = amount(cost) or None
    return Usage(
        input=fresh,
        cache_read=read,
        cache_write=written,
        output=said,
        reasoning=thought,
        cost_usd=cost_usd,
        cost_source="agent" if cost_usd else None,
    )


def prompt_tokens(usage: Usage) -> int:
    return (usage.input or 0) + (usage.cache_read or 0) + (usage.cache_write or 0)


def charge_total(requests: list[Request], cost_usd: float) -> None:
    """For a log that has only the whole session's cost: the last request carries it."""
    for request in requests:
        request.usage.cost_usd, request.usage.cost_source = cost_usd if request is requests[-1] else 0, "agent"
