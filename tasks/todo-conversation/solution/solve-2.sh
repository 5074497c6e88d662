set -e
git apply <<'PATCH'
--- a/todo.py
+++ b/todo.py
@@ -30,7 +30,7 @@
     parser = argparse.ArgumentParser()
     commands = parser.add_subparsers(dest="command", required=True)
     commands.add_parser("add").add_argument("text")
-    commands.add_parser("list")
+    commands.add_parser("list").add_argument("--all", action="store_true")
     commands.add_parser("done").add_argument("id", type=int)
     args = parser.parse_args()

@@ -41,8 +41,8 @@
         record(op="done", id=args.id)
     elif args.command == "list":
         for number, item in items.items():
-            if not item["done"]:
-                print(f"{number} [ ] {item['text']}")
+            if args.all or not item["done"]:
+                print(f"{number} [{'x' if item['done'] else ' '}] {item['text']}")


 if __name__ == "__main__":
PATCH
