import json

FIELDS = ("number", "subtotal", "total")


def to_json(order):
    return json.dumps({name: getattr(order, name) for name in FIELDS})
