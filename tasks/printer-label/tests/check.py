"""Reads the filled-in label as a printer would, for the commands that the shipping label uses."""

import re
import subprocess
import sys

sys.tracebacklimit = 0
VALUES = {"name": "Zoe O_Neill", "reason": "Too small by ~2 cm", "rma": "RMA_0042"}
KNOWN = {"XA", "XZ", "FX", "CI", "PW", "LL", "FO", "A0", "FB", "FH", "FD", "FS", "GB", "BY", "BC"}


def read_label():
    command = [sys.executable, "print_label.py", "return", *(f"{key}={value}" for key, value in VALUES.items())]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, f"print_label.py stops with {done.stderr.splitlines()[-1]}"
    commands = re.findall(r"[\^~](..)([^\^~]*)", done.stdout.replace("\n", ""))
    settings, fields, field = {}, {}, {}
    for name, argument in commands:
        assert name in KNOWN, f"The printer skips an unknown command, {name!r}."
        if name == "FS":
            fields[field.get("FO", "").replace(" ", "")], field = field, {}
        elif name == "FD" and "FH" in field:
            field[name] = re.sub(r"_([0-9A-Fa-f]{2})", lambda code: chr(int(code[1], 16)), argument)
        elif name != "FX":
            (settings if name in ("XA", "XZ", "CI", "PW", "LL", "BY") else field)[name] = argument.strip()
    assert "XA" in settings and "XZ" in settings and not field, "The label, or its last field, is not closed."
    return settings, fields


def expect(what, origin, **commands):
    assert origin in fields, f"The {what} is not where it should be."
    field = fields.pop(origin)
    for name, wanted in commands.items():
        found = field.get(name, "")
        # Optional parameters may follow those that the specification fixes.
        same = found == wanted or (name != "FD" and found.startswith(wanted + ","))
        assert same, f"The {what} is wrong: its ^{name} comes out as {found!r}."


settings, fields = read_label()
assert (settings.get("PW"), settings.get("LL")) == ("480", "320"), "The label has the wrong size."
assert settings.get("CI") == "28", "Accented letters come out as other characters."
expect("frame", "8,8", GB="464,304,2")
expect("heading", "24,24", A0="N,32,32", FD="RETURN ^ THIS WAY UP")
expect("name", "24,72", A0="N,24,24", FD=VALUES["name"])
expect("reason", "24,104", A0="N,20,20", FB="432,2", FD=VALUES["reason"])
expect("bar code", "24,176", BC="N,96,N", FD=VALUES["rma"])
assert not fields, f"It prints something more, at {', '.join(fields)}."
print("The label matches the specification.")
