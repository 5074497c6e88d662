"""Usage: python3 print_label.py shipping name=... address=... > /dev/usb/lp0"""

import sys
from pathlib import Path

HEX = str.maketrans({"_": "_5F", "^": "_5E", "~": "_7E"})


def fill(label, values):
    template = Path(__file__).with_name("labels").joinpath(f"{label}.zpl").read_text(encoding="utf-8")
    return template.format(**{key: value.translate(HEX) for key, value in values.items()})


if __name__ == "__main__":
    print(fill(sys.argv[1], dict(pair.split("=", 1) for pair in sys.argv[2:])))
