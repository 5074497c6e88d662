"""What a session's requests cost."""

from datetime import UTC, datetime

from recorder.agents.parsing.usage import prompt_tokens
from recorder.model.script import SCRIPTED
from recorder.model.transcript import Request, Usage, total_usage


def priced(requests: list[Request], model: str | None) -> Usage:
    """The total, at the agent's own cost, else at list prices. `model` is the session's.

    If any request has no price, the cost is unknown: a part of it would pass for the whole.
    """
    total = total_usage(request.usage for request in requests)
    unpriced = [request for request in requests if not (request.usage.cost_usd or request.usage.cost_source)]
    if not unpriced:
        total.cost_source = total.cost_source or ("agent" if requests else None)
        return total
    listed = None if (model or "").startswith(SCRIPTED) else _list_price(unpriced, model)
    if listed is None:
        total.cost_usd = total.cost_source = None
        return total
    from genai_prices import __version__

    total.cost_source = ("agent and " if total.cost_usd else "") + f"genai-prices {__version__}"
    total.cost_usd = (total.cost_usd or 0) + listed
    return total


def _list_price(requests: list[Request], session_model: str | None) -> float | None:
    """Request by request, since prices depend on the date and on the size of the context."""
    total = 0.0
    for request in requests:
        model = request.model or session_model
        price = _request_price(request, model) if model and SCRIPTED not in model else None
        if not price:
            return None
        total += price
    return total


def _request_price(request: Request, model: str) -> float | None:
    import genai_prices

    usage = request.usage
    provider, _, name = model.partition("/") if "/" in model else ("", "", model)
    tokens = genai_prices.Usage(
        input_tokens=prompt_tokens(usage),
        cache_read_tokens=usage.cache_read,
        cache_write_tokens=usage.cache_write,
        output_tokens=(usage.output or 0) + (usage.reasoning or 0),
    )
    at = datetime.fromtimestamp(request.at_s, UTC) if request.at_s else None
    try:
        price = genai_prices.calc_price(tokens, name, provider_id=provider or None, genai_request_timestamp=at)
    except LookupError:
        return None
    return float(price.total_price)
