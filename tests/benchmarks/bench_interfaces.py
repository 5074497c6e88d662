"""Every command, viewer page and public Python call on a small store, a large one, and one a tenth as large.

The large store has 10,000 sessions, a million steps, a 70,000-file workspace and 1 GB of terminal output.
Run: python -m tests.benchmarks.bench_interfaces [--only PATTERN] [--keep FOLDER]
"""

import argparse
import os
import re
import shlex
import statistics
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import httpx

from recorder.model.scratch import remove_path
from tests.benchmarks.measuring import Timing, isolated, peer, report, seconds_for, time_once
from tests.benchmarks.stores import SIZES, make_store
from tests.faults.support import cast
from tests.support import RECORDER, recorder


class Case(NamedTuple):
    """In both, {real} is a taped session of real Opencode, {long} has 100 steps, {wide} the workspace, {loud} the output."""

    command: str
    call: str | None = None
    adds_session: bool = False


CASES = [
    Case("--help"),
    Case("agents"),
    Case("list --limit 20", "list_sessions(store, limit=20)"),
    Case("list --json", "list_sessions(store)"),
    Case("show {real}", "load_session(store, '{real}')"),
    Case("show {long}"),
    Case("show {wide}"),
    Case("show {loud}"),
    Case("diff {real}", "list(session_diff(store, load_session(store, '{real}')))"),
    Case("diff {wide} --step 1", "step_diff(store, load_session(store, '{wide}'), 1)"),
    Case("search 'raise TypeError'", "search(store, 'raise TypeError')"),
    Case("search soupault"),
    Case(
        "sql 'select model, avg(cost_usd) from sessions group by 1'",
        "list(query(store, 'select id from sessions').rows)",
    ),
    Case("compare", "compare(store)"),
    Case("triage", "triage(store)"),
    Case("replay {real} --speed 1000", "replay(store, load_session(store, '{real}'), speed=1000)"),
    Case("checkout {wide} out", "checkout(store, load_session(store, '{wide}'), 'out')"),
    Case("rescore {real} --force", "rescore(store, ['{real}'], force=True)"),
    Case("rescore {wide} --check true --force"),
    Case("rate {real} good", "rate(store, '{real}', 'good')"),
    Case("share {real} -o out", "share(store, ['{real}'], 'out')"),
    Case("share {wide} -o out"),
    Case("share {loud} -o out"),
    Case("export {long} --format atif -o out", "export(store, ['{long}'], 'atif', 'out')"),
    Case("export {wide} --format patch -o out"),
    Case("export {wide} --format bundle --with-workspace -o out"),
    Case("export {loud} --format cast -o out"),
    Case("task new out", "new_task(Path('out'))"),
    Case("task check project-card", "check_task(load_task(tasks / 'project-card'))"),
    Case("task from {real} out", "task_from(store, load_session(store, '{real}'), Path('out'))"),
    Case("import short.cast", "import_paths(store, ['short.cast'])", True),
    Case("record -- true", "record(store, ['true'])", True),
    Case("run project-card -a oracle", "run(store, ['project-card'], ['oracle'])", True),
    Case("rerun {real}", "rerun(store, '{real}')", True),
    Case("fork {real} --step 2 -a nop", "fork(store, '{real}', 2, 'nop')", True),
    Case("delete last", "delete_sessions(store, ['last'])"),
]
PAGES = ["/", "/sessions/{real}", "/sessions/{long}", "/sessions/{wide}", "/sessions/{loud}", "/search?q=TypeError",
         "/compare", "/blind"]  # fmt: skip
LOOKUPS = ("list --limit 20", "show {real}", "diff {real}", "search 'raise TypeError'")
CALLER = """
import pathlib, time, recorder
from pathlib import Path
from recorder.model.folders import builtin_tasks_folder
globals().update({{name: getattr(recorder, name) for name in {names}}})
tasks, store, began = builtin_tasks_folder(), recorder.Store(), time.perf_counter()
{call}
Path("../took").write_text(str(time.perf_counter() - began))
"""


def timed(case, folder, names, *, in_python):
    """One run. A call's time leaves out Python's start and the import of the function; its memory does not."""
    os.environ["RECORDER_DB"] = str(folder / "store.db")
    work = folder / "work"
    remove_path(work)
    work.mkdir()
    (work / "short.cast").write_text(cast(1000, seed=2 * 10**8))
    if case.command.startswith("delete"):
        recorder("import", work / "short.cast")
    if case.command.startswith("search"):
        build_index(folder)
    if in_python:
        used = sorted(set(re.findall(r"\w+(?=\()", case.call)) - {"list", "Path", "avg"})
        timing = time_once([sys.executable, "-c", CALLER.format(names=used, call=case.call.format(**names))], cwd=work)
        timing = timing._replace(wall_s=float((folder / "took").read_text()))
    else:
        timing = time_once([RECORDER, *shlex.split(case.command.format(**names))], cwd=work)
    if case.adds_session:
        recorder("delete", "last")
    return timing


def build_index(folder):
    """Deleting drops it, and building it has a benchmark of its own."""
    recorder("search", "anything", "--db", folder / "store.db")


def medians(runs):
    """`runs` gives one timing for each size. Quick ones are repeated."""
    rounds = [runs()]
    slowest = max(timing.wall_s for timing in rounds[0])
    rounds += [runs() for _ in range(6 if slowest < 0.5 else 2 if slowest < 3 else 0)]
    return [Timing(*map(statistics.median, zip(*size, strict=True))) for size in zip(*rounds, strict=True)]


def print_row(name, timings):
    small, tenth, large = timings
    times = " | ".join(f"{timing.wall_s:.3f}" for timing in timings)
    print(
        f"| `{name}` | {times} | {large.wall_s / tenth.wall_s:.1f}x | {small.peak_mb:.0f} | {large.peak_mb:.0f} |",
        flush=True,
    )


@contextmanager
def viewer(folder):
    """Gives a function that times a page."""
    command = [RECORDER, "view", "--no-open", "--db", folder / "store.db"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            address = httpx.URL(next(found[0] for line in server.stdout if (found := re.search(r"http://\S+", line))))
            with httpx.Client(follow_redirects=True, timeout=600) as client:

                def get(page):
                    url = address.join(page).copy_merge_params(address.params)
                    took = seconds_for(lambda: client.get(url).raise_for_status(), 1)
                    peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())
                    return Timing(took, 0, int(peak[1]) / 1000)

                yield get
        finally:
            server.terminate()


def time_pages(stores, pages):
    for folder, _ in stores:
        build_index(folder)
    with viewer(stores[0][0]) as small, viewer(stores[1][0]) as tenth, viewer(stores[2][0]) as large:
        servers = [(get, names) for get, (_, names) in zip((small, tenth, large), stores, strict=True)]
        for page in pages:
            print_row(f"GET {page}", medians(lambda page=page: [get(page.format(**names)) for get, names in servers]))


def report_targets(found, harbor):
    theirs = harbor and medians(lambda: [time_once([harbor, "--help"])])[0].wall_s
    if theirs and "--help" in found:
        ratio = theirs / found["--help"][2].wall_s
        report("--help", f"{ratio:.0f}x as fast as harbor --help ({theirs:.2f} s)", "5x", ratio >= 5)
    for command in [command for command in LOOKUPS if command in found]:
        small, _, large = (timing.wall_s for timing in found[command])
        report(command, f"{large / small:.2f}x its time on the small store", "at most 1.3x", large <= 1.3 * small)
        if theirs:
            report(command, f"{theirs / large:.1f}x as fast as harbor --help", "2x", theirs >= 2 * large)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", type=re.compile, default="", help="the rows to time")
    parser.add_argument("--keep", type=lambda path: Path(path).resolve(), help="keep the stores here for next time")
    options = parser.parse_args()
    with isolated() as scratch:
        folders = [(options.keep or scratch) / size.name for size in SIZES]
        stores = [(folder, make_store(folder, size)) for folder, size in zip(folders, SIZES, strict=True)]
        os.sync()
        print("| | Small, s | Tenth, s | Large, s | Growth | Small, MB | Large, MB |\n|---|--:|--:|--:|--:|--:|--:|")
        found = {}
        for in_python in (False, True):
            for case in CASES:
                name = case.call if in_python else case.command
                if name and options.only.search(name):
                    found[name] = medians(lambda c=case, p=in_python: [timed(c, *s, in_python=p) for s in stores])
                    print_row(name, found[name])
        if pages := [page for page in PAGES if options.only.search(f"GET {page}")]:
            time_pages(stores, pages)
        report_targets(found, peer("harbor"))


if __name__ == "__main__":
    main()
