"""What the benchmarks share: timing whole processes side by side, finding peers, and made-up inputs."""

import os
import random
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from recorder.model.folders import cache_folder
from tests.support import enter_loopback_network

PEERS = os.environ.get("RECORDER_PEERS", "")  # more folders to search for peers, as in PATH


class Timing(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float

    def __str__(self):
        return f"{self.wall_s:7.3f} s  {self.cpu_s:7.3f} s CPU  {self.peak_mb:5.0f} MB"


@contextmanager
def isolated():
    """A scratch folder to work in, with a bare environment, a throwaway HOME and only a loopback network."""
    enter_loopback_network()
    cache = cache_folder()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        (folder / "home").mkdir()
        path = os.pathsep.join([str(Path(sys.executable).parent), "/usr/bin", "/bin"])
        os.environ.clear()
        os.environ.update(PATH=path, LANG="C.UTF-8", TERM="xterm-256color", HOME=str(folder / "home"))
        os.environ.update(RECORDER_CACHE=str(cache), RECORDER_DB=str(folder / "home/store.db"), HARBOR_TELEMETRY="0")
        yield folder


def peer(program):
    found = shutil.which(program, path=PEERS)
    if not found:
        print(f"{program} is not in RECORDER_PEERS, so there is no ratio to it.")
    return found


# A forked process reports its parent's size as its own peak, so a small one does the starting.
_TIMER = """
import os, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
print(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000, file=open(sys.argv[1], "w"))
sys.exit(os.waitstatus_to_exitcode(status))
"""


def time_once(argv, **options):
    with tempfile.NamedTemporaryFile("r") as figures:
        quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        timer = [sys.executable, "-I", "-S", "-c", _TIMER, figures.name, *map(str, argv)]
        done = subprocess.run(timer, check=False, **quiet | options)
        assert done.returncode == 0, (argv, done.stderr)
        return Timing(*map(float, figures.read().split()))


def side_by_side(commands, rounds=5, **options):
    """The median of each command, taking turns so that a busy moment falls on all of them."""
    timings = [[time_once(argv, **options) for argv in commands] for _ in range(rounds)]
    return [Timing(*map(statistics.median, zip(*runs, strict=True))) for runs in zip(*timings, strict=True)]


def seconds_for(call, rounds=5):
    """The median wall time of a call in this process."""
    times = []
    for _ in range(rounds):
        began = time.perf_counter()
        call()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def report(what, figure, target, met):
    print(f"{what}: {figure} (target: {target}) {'met' if met else 'MISSED'}", flush=True)


def source_lines():
    """Real code to make inputs from: the standard library's."""
    files = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    return [line for file in files for line in file.read_bytes().splitlines(keepends=True)]


def make_tree(folder, files, seed=0):
    """Distinct files of 6.5 KB on average, with two to a folder, like a web framework's source."""
    chance, lines = random.Random(seed), source_lines()
    for n in range(files):
        path = folder / f"part{n // 2000}" / f"package{n // 40}" / f"module{n // 2}" / f"file{n}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        start, length = chance.randrange(len(lines)), int(chance.expovariate(1 / 180))
        path.write_bytes(b"# %d\n" % n + b"".join(lines[start : start + length]))
    return folder
