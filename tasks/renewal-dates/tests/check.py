"""Two checks: the renewal dates, and the refunds, which have the same bug but no failing test."""

import sys
from datetime import date

from billing.refunds import refund_cents
from billing.schedule import renewals

sys.tracebacklimit = 0
RENEWALS = [
    ("2025-01-31", 1, ["2025-02-28", "2025-03-31", "2025-04-30"]),
    ("2025-01-30", 1, ["2025-02-28", "2025-03-30", "2025-04-30", "2025-05-30"]),
    ("2025-02-28", 1, ["2025-03-28", "2025-04-28"]),
    ("2024-02-29", 12, ["2025-02-28", "2026-02-28", "2027-02-28", "2028-02-29"]),
    ("2025-08-31", 3, ["2025-11-30", "2026-02-28", "2026-05-31"]),
    ("2025-08-15", 3, ["2025-11-15", "2026-02-15"]),
]
REFUNDS = [("2025-01-10", "2025-04-30", 1033), ("2025-01-31", "2025-03-30", 100), ("2025-01-30", "2025-03-30", 3100)]

if sys.argv[1] == "dates":
    for started, every, expected in RENEWALS:
        found = [str(day) for day in renewals(date.fromisoformat(started), every, len(expected))]
        assert found == expected, f"A subscription from {started} renews on {', '.join(found)}."
else:
    for started, cancelled, cents in REFUNDS:
        found = refund_cents(3100, date.fromisoformat(started), 1, date.fromisoformat(cancelled))
        assert found == cents, f"A monthly plan from {started}, cancelled on {cancelled}, gets {found} of 3100 back."
print("As the README says.")
