set -e
git apply <<'PATCH'
--- a/logging.ini
+++ b/logging.ini
@@ -2,7 +2,7 @@
 keys = root, worker, db, audit

 [handlers]
-keys = console
+keys = console, audit

 [formatters]
 keys = plain
@@ -13,16 +13,18 @@

 [logger_worker]
 qualname = worker
-handlers = console
+handlers =

 [logger_db]
-qualname = db
+qualname = worker.db
 level = WARNING
 handlers =

 [logger_audit]
 qualname = worker.audit
+level = DEBUG
 handlers = audit
+propagate = 0

 [handler_console]
 class = StreamHandler
@@ -33,7 +35,7 @@
 class = FileHandler
 level = DEBUG
 formatter = plain
-args = ("audit.log", "w")
+args = ("audit.log", "a")

 [formatter_plain]
 format = %(levelname)s %(name)s: %(message)s
PATCH
