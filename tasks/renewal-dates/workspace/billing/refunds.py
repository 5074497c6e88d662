from billing.months import add_months


def current_period(started, every_months, today):
    begins, ends = started, add_months(started, every_months)
    while ends <= today:
        begins, ends = ends, add_months(ends, every_months)
    return begins, ends


def refund_cents(price_cents, started, every_months, cancelled):
    """What is owed for the days of the period that are left, rounded down."""
    begins, ends = current_period(started, every_months, cancelled)
    return price_cents * (ends - cancelled).days // (ends - begins).days
