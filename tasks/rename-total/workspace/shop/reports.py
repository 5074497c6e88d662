from operator import attrgetter

# What a user may pass as ?sort=, and the attribute that it sorts by.
SORT_KEYS = {"number": "number", "total": "total"}


def sort_orders(orders, by):
    return sorted(orders, key=attrgetter(SORT_KEYS[by]))


def revenue(rows):
    return sum(row.total for row in rows)


def abandoned_value(rows):
    """`rows` are the carts that never became orders."""
    return sum(row.total for row in rows)
