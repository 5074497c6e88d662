from datetime import UTC, datetime

import genai_prices
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recorder.agents.prices import priced
from recorder.model.transcript import Request, Usage

AT = datetime(2026, 1, 5, tzinfo=UTC)


def request(model=None, **usage):
    return Request(at_s=AT.timestamp(), model=model, usage=Usage(**usage))


@given(
    st.sampled_from(["claude-sonnet-4-5", "gemini-2.5-pro", "gpt-5"]),
    st.lists(st.tuples(st.sampled_from([1, 5000, 199_000, 200_000, 200_001]), st.sampled_from([0, 1000])), min_size=1),
)
def test_pricing_together_equals_pricing_one_by_one(model, sizes):
    requests = [request(model, input=fresh, cache_read=cached, output=30, reasoning=20) for fresh, cached in sizes]
    each = [
        genai_prices.Usage(input_tokens=fresh + cached, cache_read_tokens=cached, output_tokens=50)
        for fresh, cached in sizes
    ]
    expected = sum(genai_prices.calc_price(usage, model, genai_request_timestamp=AT).total_price for usage in each)
    assert priced(requests, None).cost_usd == pytest.approx(float(expected))


def test_the_agents_own_cost_comes_first():
    own = request(input=10, cost_usd=5, cost_source="agent")
    assert priced([own], "gpt-4o") == Usage(input=10, cost_usd=5, cost_source="agent")
    mixed = priced([own, request(input=1_000_000)], "openai/gpt-4o")
    assert mixed.cost_usd == 7.5 and mixed.cost_source.startswith("agent and genai-prices ")


@pytest.mark.parametrize("model", [None, "no-such-model", "ollama/gpt-4o", "github-copilot/gpt-4o"])
def test_a_model_without_a_price_makes_the_total_unknown(model):
    usage = priced([request("gpt-4o", input=10), request(model, input=10, cost_usd=0)], None)
    assert usage == Usage(input=20)


def test_a_script_is_never_priced_as_the_model_that_the_cli_was_told_of():
    usage = priced([request("gpt-4o", input=1_000_000)], "scripted/tidy")
    assert (usage.cost_usd, usage.cost_source) == (1.0, "scripted")


def test_an_hours_cache_costs_more():
    short = request("claude-sonnet-4-5", cache_write=100_000)
    long = short.model_copy(update={"cache_write_1h": 100_000})
    assert (priced([short], None).cost_usd, priced([long], None).cost_usd) == (0.375, 0.6)


def test_no_requests_is_unknown_not_zero():
    assert priced([], "gpt-4o") == Usage()
