"""Run a check or a set-up command to its end, with bounds on its time and its output."""

import os
import select
import signal
import subprocess
import time
from contextlib import suppress
from typing import NamedTuple

from recorder.model.command import Command
from recorder.terminal.descendants import Descendants

KEPT_OUTPUT_BYTES = 64_000
MAX_OUTPUT_BYTES = 200_000_000


class Result(NamedTuple):
    code: int | None  # as a shell reports it: 128 plus the number for a signal. None if we ended it
    output: bytes  # the end of what it printed
    problem: str | None = None  # why we ended it


def execute(command: Command, timeout_s: float) -> Result:
    """Nothing that it started is left running."""
    descendants = None if command.contained else Descendants()
    process = subprocess.Popen(
        command.argv,
        env={**command.env, **(descendants.environment if descendants else {})},
        cwd=command.cwd,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    with process:
        try:
            if descendants:
                descendants.follow(process.pid)
            output, problem = _read(process, timeout_s)
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
            if descendants:
                descendants.end()
    code = process.returncode if process.returncode >= 0 else 128 - process.returncode
    return Result(None if problem else code, output, problem)


def _read(process: subprocess.Popen[bytes], timeout_s: float) -> tuple[bytes, str | None]:
    assert process.stdout is not None
    deadline = time.monotonic() + timeout_s
    output, total = b"", 0
    while (left := deadline - time.monotonic()) > 0:
        exited = process.poll() is not None
        if not select.select([process.stdout], [], [], 0 if exited else min(left, 0.05))[0]:
            if exited:  # and something that it left behind holds the pipe open
                return output, None
            continue
        data = os.read(process.stdout.fileno(), 1 << 16)
        if not data:
            with suppress(subprocess.TimeoutExpired):
                process.wait(left)
                return output, None
        output, total = (output + data)[-KEPT_OUTPUT_BYTES:], total + len(data)
        if total > MAX_OUTPUT_BYTES:
            return output, f"printed more than {MAX_OUTPUT_BYTES // 10**6} MB"
    return output, f"did not finish in {timeout_s:g} s"
