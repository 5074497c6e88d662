set -e
git apply <<'PATCH'
--- a/filebox/files.py
+++ b/filebox/files.py
@@ -5,8 +5,16 @@
     pass


+def locate(root, name):
+    root = os.path.realpath(root)
+    path = os.path.realpath(os.path.join(root, name))
+    if os.path.commonpath([root, path]) != root:
+        raise NotFound(name)
+    return path
+
+
 def load(root, name):
-    path = os.path.join(root, name)
+    path = locate(root, name)
     if not os.path.isfile(path):
         raise NotFound(name)
     with open(path, "rb") as file:
@@ -14,7 +22,7 @@


 def save(root, name, data):
-    path = os.path.join(root, name)
+    path = locate(root, name)
     os.makedirs(os.path.dirname(path), exist_ok=True)
     with open(path, "wb") as file:
         file.write(data)
--- a/filebox/housekeeping.py
+++ b/filebox/housekeeping.py
@@ -1,10 +1,10 @@
 import os

-from filebox.files import NotFound
+from filebox.files import NotFound, locate


 def rename(root, old, new):
     try:
-        os.replace(f"{root}/{old}", f"{root}/{new}")
+        os.replace(locate(root, old), locate(root, new))
     except FileNotFoundError:
         raise NotFound(old) from None
PATCH
