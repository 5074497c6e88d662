set -e
git apply <<'PATCH'
--- /dev/null
+++ b/labels/return.zpl
@@ -0,0 +1,11 @@
+^XA
+^FX Return label, 60 x 40 mm
+^CI28
+^PW480
+^LL320
+^FO8,8^GB464,304,2^FS
+^FO24,24^A0N,32,32^FH^FDRETURN _5E THIS WAY UP^FS
+^FO24,72^A0N,24,24^FH^FD{name}^FS
+^FO24,104^A0N,20,20^FB432,2^FH^FD{reason}^FS
+^FO24,176^BY2^BCN,96,N^FH^FD{rma}^FS
+^XZ
PATCH
