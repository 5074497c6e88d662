set -e
git apply <<'PATCH'
--- /dev/null
+++ b/test_ranges.py
@@ -0,0 +1,22 @@
+import unittest
+
+from ranges import parse_pages
+
+
+class ParsePagesTest(unittest.TestCase):
+    def test_selections(self):
+        for text, pages in {
+            "3": [3],
+            "2-4": [2, 3, 4],
+            "4-": [4, 5],
+            " 5 , 1-2,2": [1, 2, 5],
+            "": [1, 2, 3, 4, 5],
+            "  ": [1, 2, 3, 4, 5],
+        }.items():
+            with self.subTest(text):
+                self.assertEqual(parse_pages(text, 5), pages)
+
+    def test_refusals(self):
+        for text in ("0", "6", "4-6", "6-", "3-2", "2x", "1-2-3", "-3", "1,,2"):
+            with self.subTest(text), self.assertRaises(ValueError):
+                parse_pages(text, 5)
PATCH
