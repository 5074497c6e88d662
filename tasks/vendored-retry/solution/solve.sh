set -e
git apply <<'PATCH'
--- a/rates.py
+++ b/rates.py
@@ -1,4 +1,6 @@
-from vendor.courier import Client
+from vendor.courier import Client, Persistence
+
+RETRY = Persistence(again=3, when=(502, 503), pause_ms=500, growth=2)


 class Exchange:
@@ -6,7 +8,7 @@
         self.client = Client("https://rates.example.com", transport, timeout=5)

     def fetch_rates(self, currency):
-        return self.client.send("GET", f"/rates/{currency}").body
+        return self.client.using(persistence=RETRY).send("GET", f"/rates/{currency}").body

     def submit_order(self, order):
         return self.client.send("POST", "/orders", body=order).body
PATCH
