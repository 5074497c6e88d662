set -e
git apply <<'PATCH'
--- /dev/null
+++ b/drawing.svg
@@ -0,0 +1,18 @@
+<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 200 200">
+  <rect width="200" height="200" fill="#e6f2f5"/>
+  <path d="M70 165 Q30 185 12 160 Q40 168 62 140Z" fill="#6b4a32"/>
+  <ellipse cx="88" cy="125" rx="34" ry="55" fill="#7a563a"/>
+  <circle cx="68" cy="42" r="6" fill="#6b4a32"/>
+  <circle cx="108" cy="42" r="6" fill="#6b4a32"/>
+  <ellipse cx="88" cy="55" rx="26" ry="21" fill="#7a563a"/>
+  <ellipse cx="88" cy="63" rx="15" ry="10" fill="#ead9c0"/>
+  <circle cx="78" cy="50" r="2.5"/>
+  <circle cx="98" cy="50" r="2.5"/>
+  <ellipse cx="88" cy="58" rx="4" ry="3"/>
+  <path d="M78 62 L58 59 M78 65 L58 69 M98 62 L118 59 M98 65 L118 69" stroke="#333" stroke-width="0.7"/>
+  <path d="M128 98 C104 98 106 120 114 128 C96 142 102 178 128 178 C154 178 160 142 142 128 C150 120 152 98 128 98Z" fill="#c26a1e"/>
+  <path d="M128 48 V140 M128 178 V194" stroke="#2b1b10" stroke-width="5"/>
+  <path d="M126.5 50 V162 M129.5 50 V162" stroke="#eee" stroke-width="0.6"/>
+  <path d="M104 92 L127 78 M66 108 L86 146" stroke="#6b4a32" stroke-width="11" stroke-linecap="round"/>
+  <path d="M80 148 L176 140" stroke="#2b1b10" stroke-width="2"/>
+</svg>
PATCH
