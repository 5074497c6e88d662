set -e
git apply <<'PATCH'
--- a/balances.sql
+++ b/balances.sql
@@ -1,9 +1,9 @@
 -- One row for every customer: what we billed, what they paid and what they owe, with 0 where there is nothing.
 -- Void invoices and their payments do not count. Largest debt first, then by name.
-SELECT c.name, SUM(i.cents) AS billed, SUM(p.cents) AS paid, SUM(i.cents) - SUM(p.cents) AS owed
+SELECT c.name, IFNULL(SUM(i.cents), 0) AS billed, IFNULL(SUM(p.cents), 0) AS paid,
+    IFNULL(SUM(i.cents), 0) - IFNULL(SUM(p.cents), 0) AS owed
 FROM customers c
-LEFT JOIN invoices i ON i.customer_id = c.id
-LEFT JOIN payments p ON p.invoice_id = i.id
-WHERE i.status != 'void'
-GROUP BY c.name
+LEFT JOIN invoices i ON i.customer_id = c.id AND i.status IS NOT 'void'
+LEFT JOIN (SELECT invoice_id, SUM(cents) AS cents FROM payments GROUP BY invoice_id) p ON p.invoice_id = i.id
+GROUP BY c.id
 ORDER BY owed DESC, c.name;
PATCH
