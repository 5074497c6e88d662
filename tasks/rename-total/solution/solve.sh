set -e
git apply <<'PATCH'
--- a/shop/order.py
+++ b/shop/order.py
@@ -14,7 +14,7 @@
         return self.cart.total

     @property
-    def total(self):
+    def gross_total(self):
         return self.subtotal + self.total_tax

     @property
--- a/shop/reports.py
+++ b/shop/reports.py
@@ -1,7 +1,7 @@
 from operator import attrgetter

 # What a user may pass as ?sort=, and the attribute that it sorts by.
-SORT_KEYS = {"number": "number", "total": "total"}
+SORT_KEYS = {"number": "number", "total": "gross_total"}


 def sort_orders(orders, by):
@@ -9,7 +9,7 @@


 def revenue(rows):
-    return sum(row.total for row in rows)
+    return sum(row.gross_total for row in rows)


 def abandoned_value(rows):
--- a/templates/receipt.txt
+++ b/templates/receipt.txt
@@ -1,3 +1,3 @@
 Order {it.number}
 Tax: {it.total_tax}
-Your total: {it.total}
+Your total: {it.gross_total}
--- a/README.md
+++ b/README.md
@@ -1,5 +1,5 @@
 # shop

 - `Cart.total` is the price of the goods so far.
-- `Order.total` is what the customer pays.
+- `Order.gross_total` is what the customer pays.
 - The accountants' system reads the `total` key of the export.
--- a/test_shop.py
+++ b/test_shop.py
@@ -6,7 +6,7 @@

 class ShopTest(unittest.TestCase):
     def test_tax_is_added(self):
-        self.assertEqual(Order(1, Cart([100, 50])).total, 180)
+        self.assertEqual(Order(1, Cart([100, 50])).gross_total, 180)

     def test_cart(self):
         self.assertEqual(Cart([100, 50]).total, 150)
--- a/shop/export.py
+++ b/shop/export.py
@@ -1,7 +1,7 @@
 import json

-FIELDS = ("number", "subtotal", "total")
+FIELDS = {"number": "number", "subtotal": "subtotal", "total": "gross_total"}


 def to_json(order):
-    return json.dumps({name: getattr(order, name) for name in FIELDS})
+    return json.dumps({key: getattr(order, name) for key, name in FIELDS.items()})
PATCH
