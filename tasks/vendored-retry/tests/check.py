import sys
import time

from rates import Exchange
from vendor.courier import HTTPError, Response

sys.tracebacklimit = 0
waits = []
time.sleep = waits.append


def expect(method, statuses, result, expected_waits):
    sent = []

    def transport(_method, _url, _body, **options):
        sent.append(options)
        return Response([*statuses, 200][len(sent) - 1], "ok")

    exchange = Exchange(transport)
    if method == "submit_order":  # an earlier fetch must leave nothing behind
        sent.extend(statuses)
        exchange.fetch_rates("EUR")
        sent.clear()
    waits.clear()
    try:
        found = getattr(exchange, method)("EUR")
    except HTTPError as error:
        found = error.status
    story = f"Given {statuses}, {method} sends {len(sent)} requests, waits {waits} and ends with {found}."
    assert (found, waits, len(sent)) == (result, expected_waits, len(expected_waits) + 1), story
    assert sent[0].get("timeout") == 5, f"{method} has lost its timeout."


expect("fetch_rates", [503], "ok", [0.5])
expect("fetch_rates", [502, 503, 502], "ok", [0.5, 1, 2])
expect("fetch_rates", [503, 503, 503, 503], 503, [0.5, 1, 2])
expect("fetch_rates", [500], 500, [])
expect("fetch_rates", [503, 404], 404, [0.5])
expect("submit_order", [503], 503, [])
print("Rates are retried as asked, and orders never.")
