set -e
git apply <<'PATCH'
--- a/todo.py
+++ b/todo.py
@@ -16,9 +16,16 @@
         log.write(json.dumps(event) + "\n")


+def standing_events():
+    events = []
+    for event in read_events():
+        events = events[:-1] if event["op"] == "undo" else [*events, event]
+    return events
+
+
 def read_items():
     items = {}
-    for event in read_events():
+    for event in standing_events():
         if event["op"] == "add":
             items[event["id"]] = {"text": event["text"], "done": False}
         elif event["op"] == "done":
@@ -42,6 +49,7 @@
     edit.add_argument("text")
     commands.add_parser("remove").add_argument("id", type=int)
     commands.add_parser("purge")
+    commands.add_parser("undo")
     args = parser.parse_args()

     items = read_items()
@@ -58,6 +66,8 @@
     elif args.command == "purge":
         if done := [number for number, item in items.items() if item["done"]]:
             record(op="remove", ids=done)
+    elif args.command == "undo":
+        record(op="undo")
     elif args.command == "list":
         for number, item in items.items():
             if args.all or not item["done"]:
PATCH
