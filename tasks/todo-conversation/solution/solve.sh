set -e
git apply <<'PATCH'
--- a/todo.py
+++ b/todo.py
@@ -20,7 +20,9 @@
     items = {}
     for event in read_events():
         if event["op"] == "add":
-            items[event["id"]] = {"text": event["text"]}
+            items[event["id"]] = {"text": event["text"], "done": False}
+        elif event["op"] == "done":
+            items[event["id"]]["done"] = True
     return items


@@ -29,14 +31,18 @@
     commands = parser.add_subparsers(dest="command", required=True)
     commands.add_parser("add").add_argument("text")
     commands.add_parser("list")
+    commands.add_parser("done").add_argument("id", type=int)
     args = parser.parse_args()

     items = read_items()
     if args.command == "add":
         record(op="add", id=len(items) + 1, text=args.text)
+    elif args.command == "done":
+        record(op="done", id=args.id)
     elif args.command == "list":
         for number, item in items.items():
-            print(f"{number} [ ] {item['text']}")
+            if not item["done"]:
+                print(f"{number} [ ] {item['text']}")


 if __name__ == "__main__":
PATCH
