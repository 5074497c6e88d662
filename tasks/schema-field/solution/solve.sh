set -e
git apply <<'PATCH'
--- a/customer.schema
+++ b/customer.schema
@@ -2,3 +2,4 @@
   1 id      number
   2 name    text
   3 email   text
+  6 phone   text? replaces 5
PATCH
python3 tools/schemac.py
