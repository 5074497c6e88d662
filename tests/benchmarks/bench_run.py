"""What the harness adds: to each session of a large batch, beside Inspect; and to one session of real Opencode."""

import json
import os
import statistics
import subprocess
import time

from tests.benchmarks.measuring import isolated, peer, report, side_by_side
from tests.support import RECORDER, write_files

SESSIONS = 200
INSPECT_TASK = """
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import includes

def reply(*_):  # with usage, or the mock model would download a tokenizer to count it
    output = ModelOutput.from_content("mockllm", "done")
    output.usage = ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)
    return output

@task
def trivial(n=1):
    model = get_model("mockllm/model", custom_outputs=[reply() for _ in range(n)])
    return Task(dataset=[Sample(input="Go.", target="done") for _ in range(n)], scorer=includes(), model=model)
"""


def batch():
    check = '[[checks]]\nname = "done"\nrun = "test -e done"'
    agent = '[agents.trivial]\ncommand = ["touch", "done"]'
    write_files(".", {"t/instruction.md": "Go.", "t/task.toml": check, "t/workspace/file": "x", "recorder.toml": agent})
    commands = [[RECORDER, "run", "t", "-a", "trivial", "-j", "2", "-n", n] for n in (2, SESSIONS + 2)]
    commands += [[*command, "--no-sandbox"] for command in commands]
    if inspect := peer("inspect"):
        write_files(".", {"trivial.py": INSPECT_TASK})
        commands += [[inspect, "eval", "trivial.py", "--display", "none", "-T", f"n={n}"] for n in (2, SESSIONS + 2)]
    timings = side_by_side(commands, rounds=3)
    ours, unconfined, *theirs = (
        (many.wall_s - few.wall_s) / SESSIONS * 1000 for few, many in zip(timings[::2], timings[1::2], strict=True)
    )
    print(f"{SESSIONS + 2} sessions, whole process: {timings[1]}")
    beside = f"; Inspect {theirs[0]:.1f} ms a sample" if theirs else ""
    report(
        "Each further session, sandboxed", f"{ours:.1f} ms; unconfined {unconfined:.1f} ms{beside}", "18 ms", ours <= 18
    )


def opencode():
    shares = []
    for _ in range(5):
        began = time.perf_counter()
        command = [RECORDER, "run", "project-card", "-a", "opencode:scripted/tidy", "--json"]
        (session,) = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
        shares.append((time.perf_counter() - began - session["duration_s"], session["duration_s"]))
    ours, theirs = map(statistics.median, zip(*shares, strict=True))
    figure = f"{ours:.2f} s, four checks included, around Opencode's {theirs:.2f} s: {ours / theirs:.0%}"
    report("Before and after a scripted session", figure, "10%", ours <= 0.1 * theirs)


if __name__ == "__main__":
    with isolated() as scratch:
        os.chdir(scratch)
        batch()
        opencode()
