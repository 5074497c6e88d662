from pathlib import Path

TEMPLATES = Path(__file__).parent.parent / "templates"


def receipt(order):
    return (TEMPLATES / "receipt.txt").read_text().format(it=order)


def reminder(cart):
    return (TEMPLATES / "reminder.txt").read_text().format(it=cart)
