"""Time `share` beside claude-code-transcripts, and how soon the page can be used.

    python -m tests.benchmarks.bench_share [--log CLAUDE_SESSION.jsonl]

Without --log the session is made up: 5,000 steps in a 40 MB log. Times are medians of whole processes.
"""

import argparse
import resource
import statistics
import subprocess
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.benchmarks.measuring import isolated, peer
from tests.support import RECORDER
from tests.web.support import launch_chromium, write_long_log


def timed(command, home):
    """Wall and CPU seconds."""
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run(command, check=True, capture_output=True, env={"HOME": str(home), "LANG": "C.UTF-8"})
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - began, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def time_commands(log, folder, theirs, repeats):
    times = {}
    for repeat in range(repeats):
        store = ["--db", folder / f"{repeat}.db"]
        commands = {
            "recorder import": [RECORDER, "import", log, *store],
            "recorder share": [RECORDER, "share", "last", "-o", folder / "page.html", *store],
        }
        if theirs:
            commands["claude-code-transcripts"] = [theirs, "json", log, "-o", folder / f"peer-{repeat}"]
        for name, command in commands.items():
            times.setdefault(name, []).append(timed(command, folder))
    for name, runs in times.items():
        wall, cpu = map(statistics.median, zip(*runs, strict=True))
        print(f"{name:<28}{wall:6.2f} s   CPU {cpu:.2f} s")


def time_page(path, repeats):
    times = {}
    with sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        for _ in range(repeats):
            page = browser.new_page()
            began = time.perf_counter()
            page.goto(path.as_uri())
            page.keyboard.press("G")
            page.wait_for_function("() => document.querySelector('.step[aria-current]')")
            times.setdefault("open, go to the last step", []).append(time.perf_counter() - began)
            began = time.perf_counter()
            page.fill(".search input", "no such words")
            page.wait_for_function("() => document.querySelector('.search output').value")
            times.setdefault("first search", []).append(time.perf_counter() - began)
            page.close()
    for name, runs in times.items():
        print(f"{name:<28}{statistics.median(runs):6.2f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--log", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with isolated() as folder:
        log = options.log or write_long_log(folder / "session.jsonl", 5000, read_lines=180)
        print(f"A log of {log.stat().st_size / 1e6:.1f} MB")
        time_commands(log, folder, peer("claude-code-transcripts"), options.repeats)
        print(f"A page of {(folder / 'page.html').stat().st_size / 1e6:.1f} MB")
        time_page(folder / "page.html", options.repeats)


if __name__ == "__main__":
    main()
