"""`record` beside `asciinema rec`: a flood of output, and the echo of a keystroke."""

import os
import secrets
import statistics
import sys
import time

import pexpect

from tests.benchmarks.measuring import isolated, report, side_by_side, source_lines, time_once
from tests.support import RECORDER

ASCIINEMA = [sys.executable, "-m", "asciinema", "rec", "--quiet", "--overwrite"]
# What the kernel's pty alone takes.
DISCARD = """
import contextlib, os, sys
pid, master = os.forkpty()
if not pid:
    os.execvp("cat", ["cat", sys.argv[1]])
with contextlib.suppress(OSError):
    while os.read(master, 65536):
        pass
os.wait()
"""


def flood(folder):
    coloured = b"".join(b"\x1b[3%dm%s\x1b[0m" % (n % 8, line) for n, line in enumerate(source_lines()))
    data = folder / "flood"
    data.write_bytes((coloured * (10**8 // len(coloured) + 1))[: 10**8])
    os.environ["OPENAI_API_KEY"] = f"sk-{secrets.token_urlsafe(40)}"
    # Both pass the output on, to /dev/null.
    commands = [[RECORDER, "record", "--", "cat", data], [*ASCIINEMA, "-c", f"cat {data}", folder / "flood.cast"]]
    ours, theirs, floor = side_by_side([*commands, [sys.executable, "-S", "-c", DISCARD, data]], rounds=9)
    print(f"100 MB, recorder:  {ours}\n100 MB, asciinema: {theirs}\nRead and dropped:  {floor}")
    ratio = theirs.wall_s / ours.wall_s
    report("Flood", f"{ratio:.2f}x as fast as asciinema", "2x", ratio >= 2)
    tenfold = time_once([RECORDER, "record", "--", "cat", *[data] * 10])
    print(f"1 GB, recorder:    {tenfold}")
    growth = tenfold.peak_mb / ours.peak_mb
    report("Memory at ten times the output", f"{growth:.2f}x", "no growth", growth < 1.3)


def keystroke(folder):
    echo = "stty raw -echo; printf ready; cat"
    commands = [[RECORDER, "record", "--", "sh", "-c", echo], [*ASCIINEMA, "-c", echo, str(folder / "keys.cast")]]
    children = [pexpect.spawn(argv[0], argv[1:]) for argv in commands]
    for child in children:
        child.expect("ready")
    time.sleep(1)
    delays = [[], []]
    for _ in range(500):
        for child, seen in zip(children, delays, strict=True):
            time.sleep(0.005)
            began = time.perf_counter()
            os.write(child.child_fd, b"x")
            os.read(child.child_fd, 1)
            seen.append(time.perf_counter() - began)
    for child in children:
        child.close(force=True)
    ours, theirs = (statistics.median(seen) * 1000 for seen in delays)
    report("Keystroke echo", f"{ours:.3f} ms; asciinema {theirs:.3f} ms", "no slower", ours <= theirs)


if __name__ == "__main__":
    with isolated() as scratch:
        (scratch / "empty").mkdir()
        os.chdir(scratch / "empty")
        flood(scratch)
        keystroke(scratch)
