"""Runs the query on each kind of customer alone, to say which goes wrong, and then on all of them."""

import sqlite3
import sys
from pathlib import Path

sys.tracebacklimit = 0
# The name, the invoices as (cents, status, payments), and what was billed and paid.
CUSTOMERS = {
    "an invoice paid in equal parts": ("Ada", [(900, "sent", [300, 300])], 900, 600),
    "two invoices for the same amount": ("Bo", [(500, "sent", [500]), (500, "sent", [])], 1000, 500),
    "no invoices": ("Di", [], 0, 0),
    "no payments": ("Ada", [(700, "sent", [])], 700, 0),
    "only a void invoice": ("Cy", [(400, "void", [100])], 0, 0),
    "an invoice from the old system": ("Ed", [(250, None, [50]), (80, "void", [80])], 250, 50),
}


def compare(customers, who):
    db = sqlite3.connect(":memory:")
    db.executescript(Path("schema.sql").read_text())
    for name, invoices, _, _ in customers:
        customer = db.execute("INSERT INTO customers VALUES (NULL, ?)", [name]).lastrowid
        for cents, status, payments in invoices:
            invoice = db.execute("INSERT INTO invoices VALUES (NULL, ?, ?, ?)", [customer, cents, status]).lastrowid
            db.executemany("INSERT INTO payments VALUES (NULL, ?, ?)", [(invoice, paid) for paid in payments])
    cursor = db.execute(Path("balances.sql").read_text(encoding="utf-8-sig"))
    assert [column[0] for column in cursor.description] == ["name", "billed", "paid", "owed"], "The columns changed."
    expected = [(name, billed, paid, billed - paid) for name, _, billed, paid in customers]
    rows = cursor.fetchall()
    assert rows == sorted(expected, key=lambda row: (-row[3], row[0])), f"For {who} it gives {rows}"


for kind, customer in CUSTOMERS.items():
    compare([customer], f"a customer with {kind}")
compare(CUSTOMERS.values(), "six customers, two of them named Ada,")
print("Every customer's figures are right.")
