^XA
^FX Shipping label, 100 x 150 mm
^CI28
^PW800
^LL1200
^FX Recipient, 5 mm high
^FO40,40^A0N,40,40^FH^FD{name}^FS
^FX Address, 4 mm high, wrapped to at most 4 lines of 90 mm
^FO40,104^A0N,32,32^FB720,4^FH^FD{address}^FS
^FX A rule of 90 mm, half a millimetre thick
^FO40,280^GB720,4,4^FS
^FO40,312^A0N,24,24^FDTracking number^FS
^FX Code 128, 20 mm high, with its digits printed below
^FO40,360^BY2^BCN,160,Y^FH^FD{tracking}^FS
^FX A caret or a tilde would start a command, so after FH they are written in hex: 5E, 7E
^FO40,640^A0N,24,24^FH^FDWeight _7E{weight} kg^FS
^FX Frame for the depot's stamp, 40 x 25 mm
^FO440,960^GB320,200,2^FS
^XZ
