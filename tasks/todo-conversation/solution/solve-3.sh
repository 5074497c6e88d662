set -e
git apply <<'PATCH'
--- a/todo.py
+++ b/todo.py
@@ -23,6 +23,8 @@
             items[event["id"]] = {"text": event["text"], "done": False}
         elif event["op"] == "done":
             items[event["id"]]["done"] = True
+        elif event["op"] == "edit":
+            items[event["id"]]["text"] = event["text"]
     return items


@@ -32,6 +34,9 @@
     commands.add_parser("add").add_argument("text")
     commands.add_parser("list").add_argument("--all", action="store_true")
     commands.add_parser("done").add_argument("id", type=int)
+    edit = commands.add_parser("edit")
+    edit.add_argument("id", type=int)
+    edit.add_argument("text")
     args = parser.parse_args()

     items = read_items()
@@ -39,6 +44,8 @@
         record(op="add", id=len(items) + 1, text=args.text)
     elif args.command == "done":
         record(op="done", id=args.id)
+    elif args.command == "edit":
+        record(op="edit", id=args.id, text=args.text)
     elif args.command == "list":
         for number, item in items.items():
             if args.all or not item["done"]:
PATCH
