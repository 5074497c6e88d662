set -e
git apply <<'PATCH'
--- a/todo.py
+++ b/todo.py
@@ -41,6 +41,7 @@
     edit.add_argument("id", type=int)
     edit.add_argument("text")
     commands.add_parser("remove").add_argument("id", type=int)
+    commands.add_parser("purge")
     args = parser.parse_args()

     items = read_items()
@@ -54,6 +55,9 @@
         record(op="edit", id=args.id, text=args.text)
     elif args.command == "remove":
         record(op="remove", ids=[args.id])
+    elif args.command == "purge":
+        if done := [number for number, item in items.items() if item["done"]]:
+            record(op="remove", ids=done)
     elif args.command == "list":
         for number, item in items.items():
             if args.all or not item["done"]:
PATCH
