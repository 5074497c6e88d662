from billing.months import add_months


def renewals(started, every_months, count):
    """The first `count` renewal dates."""
    dates = []
    day = started
    for _ in range(count):
        day = add_months(day, every_months)
        dates.append(day)
    return dates
