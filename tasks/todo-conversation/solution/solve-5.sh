set -e
git apply <<'PATCH'
--- a/todo.py
+++ b/todo.py
@@ -25,6 +25,9 @@
             items[event["id"]]["done"] = True
         elif event["op"] == "edit":
             items[event["id"]]["text"] = event["text"]
+        elif event["op"] == "remove":
+            for number in event["ids"]:
+                del items[number]
     return items


@@ -37,17 +40,20 @@
     edit = commands.add_parser("edit")
     edit.add_argument("id", type=int)
     edit.add_argument("text")
+    commands.add_parser("remove").add_argument("id", type=int)
     args = parser.parse_args()

     items = read_items()
     if "id" in args and args.id not in items:
         parser.exit(1, f"no item {args.id}\n")
     if args.command == "add":
-        record(op="add", id=len(items) + 1, text=args.text)
+        record(op="add", id=sum(event["op"] == "add" for event in read_events()) + 1, text=args.text)
     elif args.command == "done":
         record(op="done", id=args.id)
     elif args.command == "edit":
         record(op="edit", id=args.id, text=args.text)
+    elif args.command == "remove":
+        record(op="remove", ids=[args.id])
     elif args.command == "list":
         for number, item in items.items():
             if args.all or not item["done"]:
PATCH
