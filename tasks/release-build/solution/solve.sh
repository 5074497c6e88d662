set -e
git apply <<'PATCH'
--- a/build.sh
+++ b/build.sh
@@ -1,10 +1,10 @@
 #!/bin/sh
 set -e
-root=$(cd $(dirname $0) && pwd)
+root=$(cd "$(dirname "$0")" && pwd)
 stage=$root/build/stage

-mkdir -p $stage/greeter $root/dist
-for file in $(ls $root/greeter/*.py | grep -v local_settings); do
-    cp $file $stage/greeter/
-done
-python3 -m zipapp $stage -m greeter.cli:main -o $root/dist/greeter.pyz
+rm -rf "$stage"
+mkdir -p "$stage" "$root/dist"
+cp -R "$root/greeter" "$stage/"
+rm -rf "$stage/greeter/local_settings.py" "$stage/greeter/__pycache__"
+python3 -m zipapp "$stage" -m greeter.cli:main -o "$root/dist/greeter.pyz"
--- a/greeter/phrases.py
+++ b/greeter/phrases.py
@@ -1,5 +1,5 @@
-from pathlib import Path
+from importlib.resources import files


 def greeting(language):
-    return (Path(__file__).parent / "languages" / f"{language}.txt").read_text(encoding="utf-8").strip()
+    return (files("greeter") / "languages" / f"{language}.txt").read_text(encoding="utf-8").strip()
PATCH
