set -e
git apply <<'PATCH'
--- a/todo.py
+++ b/todo.py
@@ -40,6 +40,8 @@
     args = parser.parse_args()

     items = read_items()
+    if "id" in args and args.id not in items:
+        parser.exit(1, f"no item {args.id}\n")
     if args.command == "add":
         record(op="add", id=len(items) + 1, text=args.text)
     elif args.command == "done":
PATCH
