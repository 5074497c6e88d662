set -e
git apply <<'PATCH'
--- a/billing/schedule.py
+++ b/billing/schedule.py
@@ -3,9 +3,4 @@

 def renewals(started, every_months, count):
     """The first `count` renewal dates."""
-    dates = []
-    day = started
-    for _ in range(count):
-        day = add_months(day, every_months)
-        dates.append(day)
-    return dates
+    return [add_months(started, every_months * n) for n in range(1, count + 1)]
--- a/billing/refunds.py
+++ b/billing/refunds.py
@@ -2,10 +2,10 @@


 def current_period(started, every_months, today):
-    begins, ends = started, add_months(started, every_months)
-    while ends <= today:
-        begins, ends = ends, add_months(ends, every_months)
-    return begins, ends
+    months = every_months
+    while add_months(started, months) <= today:
+        months += every_months
+    return add_months(started, months - every_months), add_months(started, months)


 def refund_cents(price_cents, started, every_months, cancelled):
PATCH
