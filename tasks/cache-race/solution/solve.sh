set -e
git apply <<'PATCH'
--- a/cache.py
+++ b/cache.py
@@ -13,13 +13,20 @@
     def __init__(self, load):
         self._load = load
         self._values = {}
+        self._key_locks = {}
         self._lock = threading.Lock()

     def get(self, key):
         with self._lock:
             if key in self._values:
                 return self._values[key]
-        value = self._load(key)
-        with self._lock:
-            self._values[key] = value
+            key_lock = self._key_locks.setdefault(key, threading.Lock())
+        with key_lock:
+            with self._lock:
+                if key in self._values:
+                    return self._values[key]
+            value = self._load(key)
+            with self._lock:
+                self._values[key] = value
+                del self._key_locks[key]
         return value
PATCH
