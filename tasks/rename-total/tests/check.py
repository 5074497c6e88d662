import json
import subprocess
import sys
from pathlib import Path

from shop import export, mail, reports
from shop.cart import Cart
from shop.order import Order

sys.tracebacklimit = 0
cart = Cart([100, 50])
order, untaxed = Order(1, cart), Order(2, Cart([160]), tax_percent=0)

assert not hasattr(order, "total"), "Order.total is still there."
assert (order.gross_total, order.subtotal, order.total_tax) == (180, 150, 30), "An order's amounts have changed."
assert cart.total == 150 and not hasattr(cart, "gross_total"), "Cart was not to change."
assert reports.sort_orders([order, untaxed], "total") == [untaxed, order], "?sort=total no longer sorts by it."
assert (reports.revenue([order, untaxed]), reports.abandoned_value([cart])) == (340, 150), "The reports have changed."
exported = export.to_json(order)
assert json.loads(exported) == {"number": 1, "subtotal": 150, "total": 180}, f"The export is now {exported}"
assert mail.receipt(order) == "Order 1\nTax: 30\nYour total: 180\n", "The receipt has changed."
assert mail.reminder(cart) == "You left something behind.\nYour total: 150\n", "The reminder has changed."
readme = Path("README.md").read_text()
assert "`Order.gross_total`" in readme and "`Cart.total`" in readme, "The README is out of date."
tests = subprocess.run([sys.executable, "-m", "unittest", "test_shop"], capture_output=True)
assert tests.returncode == 0, "test_shop.py fails."
print("Renamed everywhere, with the same output.")
