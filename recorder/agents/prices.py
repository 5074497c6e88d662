"""What a session's requests cost."""

from collections import defaultdict
from datetime import UTC, datetime
from functools import lru_cache

lazy import genai_prices
lazy from genai_prices.types import ModelPrice, TieredPrices

from recorder.agents.parsing.usage import prompt_tokens
from recorder.model.script import SCRIPTED, SCRIPTED_PRICE
from recorder.model.transcript import Request, Usage, total_usage

_PERIOD_S = 1800  # list prices change by date, and some by the half hour of the day


def priced(requests: list[Request], model: str | None) -> Usage:
    """The total, at the agent's own cost, else at list prices. `model` is the session's.

    If any request has no price, the cost is unknown: a part of it would pass for the whole.
    """
    total = total_usage(request.usage for request in requests)
    unpriced = [request for request in requests if not (request.usage.cost_usd or request.usage.cost_source)]
    if not unpriced:
        total.cost_source = total.cost_source or ("agent" if requests else None)
        return total
    if any(SCRIPTED in (name or "") for name in (model, unpriced[0].model)):
        total.cost_usd, total.cost_source = _scripted_price(total), "scripted"
        return total
    listed = _list_price(unpriced, model)
    if listed is None:
        total.cost_usd = total.cost_source = None
        return total
    total.cost_source = ("agent and " if total.cost_usd else "") + f"genai-prices {genai_prices.__version__}"
    total.cost_usd = (total.cost_usd or 0) + listed
    return total


def _scripted_price(usage: Usage) -> float:
    """So that a script costs the same on the CLIs that cannot be told its made-up rates."""
    rates = SCRIPTED_PRICE | {"reasoning": SCRIPTED_PRICE["output"]}
    return float(sum((getattr(usage, kind) or 0) * rate for kind, rate in rates.items())) / 1e6


def _list_price(requests: list[Request], session_model: str | None) -> float | None:
    """Requests at the same rates are priced together: one look-up each would be most of the time of an import."""
    groups: dict[tuple[str, float, int], list[Request]] = defaultdict(list)
    for request in requests:
        model = request.model or session_model
        if not model:
            return None
        period_s = (request.at_s or 0) // _PERIOD_S * _PERIOD_S
        context = 0 if request.is_sum else prompt_tokens(request.usage)
        tier = max((start for start in _tiers(model, period_s) if start < context), default=-1)
        groups[model, period_s, tier].append(request)
    total = 0.0
    for (model, period_s, tier), group in groups.items():
        rates = _tiers(model, period_s).get(tier)
        price = rates and _price(rates, group)
        if not price:
            return None
        total += price
    return total


@lru_cache(maxsize=256)
def _tiers(model: str, at_s: float) -> dict[int, ModelPrice]:
    """Flat rates, by the size of context above which they apply. Empty for a model that is not listed."""
    provider, _, name = model.partition("/") if "/" in model else ("", "", model)
    at = datetime.fromtimestamp(at_s, UTC) if at_s else None
    try:
        found = genai_prices.calc_price(
            genai_prices.Usage(), name, provider_id=provider or None, genai_request_timestamp=at
        )
        listed = vars(found.model_price)
    except LookupError:
        return {}
    tiered = {unit: rate for unit, rate in listed.items() if isinstance(rate, TieredPrices)}
    rates = listed | {unit: rate.base for unit, rate in tiered.items()}
    tiers = {-1: ModelPrice(**rates)}
    for start, unit, price in sorted((t.start, unit, t.price) for unit, rate in tiered.items() for t in rate.tiers):
        rates[unit] = price
        tiers[start] = ModelPrice(**rates)
    return tiers


def _price(rates: ModelPrice, requests: list[Request]) -> float:
    usage = total_usage(request.usage for request in requests)
    tokens = genai_prices.Usage(
        input_tokens=prompt_tokens(usage),
        cache_read_tokens=usage.cache_read or 0,
        cache_write_tokens=usage.cache_write or 0,
        cache_write_1h_tokens=min(sum(request.cache_write_1h or 0 for request in requests), usage.cache_write or 0),
        output_tokens=(usage.output or 0) + (usage.reasoning or 0),
    )
    return float(rates.calc_price(tokens)["total_price"])
