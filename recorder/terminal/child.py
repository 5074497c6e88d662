"""A program on a pty. pexpect starts and owns it; reading is ours, because pexpect's is several times slower."""

import os
import select
import shlex
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import pexpect
from ptyprocess import PtyProcess

from recorder.model.command import Command, Exit, Halt
from recorder.model.errors import RecorderError
from recorder.terminal.spawning import IGNORED_BY_PYTHON, start_without_fork

# After the program has exited, something that it left behind may hold the pty open and keep printing.
DRAIN_QUIET_S = 0.05
DRAIN_AT_MOST_S = 1


class _Spawn(pexpect.spawn):  # type: ignore[type-arg]
    ptyproc: Any
    pid: int

    def __init__(self, *args: Any, stdin: int | None, forks: bool, **options: Any) -> None:
        self._stdin, self._forks = stdin, forks
        super().__init__(*args, **options)

    def _spawnpty(self, args: list[str], **options: Any) -> Any:
        if not self._forks:
            return PtyProcess(*start_without_fork(args, options["env"], options["dimensions"], self._stdin))
        kept = () if self._stdin is None else (self._stdin,)
        return super()._spawnpty(args, pass_fds=kept, **options)  # type: ignore[misc]


class PtyChild:
    def __init__(
        self,
        command: Command,
        size: tuple[int, int],
        stdin: int | None = None,
        before_exec: Callable[[], None] | None = None,
    ) -> None:
        """`size` is (columns, rows). `stdin` is a descriptor to read instead of the pty."""

        def prepare() -> None:
            for number in IGNORED_BY_PYTHON:
                signal.signal(number, signal.SIG_DFL)
            if before_exec:
                before_exec()
            if stdin is not None:
                os.dup2(stdin, 0)
                os.close(stdin)

        program, *arguments = command.argv
        if os.sep in program and command.cwd:
            program = os.path.join(command.cwd, program)
        try:
            self._spawn = _Spawn(
                program if arguments else shlex.quote(program),  # alone, it would be taken for a command line
                arguments,
                env=dict(command.env),
                cwd=command.cwd and str(command.cwd),
                preexec_fn=prepare,
                dimensions=size[::-1],
                stdin=stdin,
                forks=bool(command.cwd or before_exec) or sys.platform != "linux",
            )
        except pexpect.ExceptionPexpect:
            raise RecorderError(f"Cannot run {program}: no such program. Check its name, or install it.") from None
        except OSError as error:
            raise RecorderError(f"Cannot run {program}: {error.strerror}. Check that it runs by itself.") from None
        self._spawn.ptyproc.delayafterclose = 0
        self.pid: int = self._spawn.pid
        self.fd: int = self._spawn.child_fd
        os.set_blocking(self.fd, False)

    def read(self) -> bytes | None:
        """What is waiting, which may be nothing; None once no process has the pty open."""
        try:
            return os.read(self.fd, 65536) or None
        except BlockingIOError:
            return b""
        except OSError:
            return None

    def drain(self, take: Callable[[bytes], None]) -> None:
        deadline = time.monotonic() + DRAIN_AT_MOST_S
        while time.monotonic() < deadline and select.select([self.fd], [], [], DRAIN_QUIET_S)[0]:
            if (data := self.read()) is None:
                return
            take(data)

    def resize(self, size: tuple[int, int]) -> None:
        self._spawn.setwinsize(*size[::-1])

    def running(self) -> bool:
        return bool(self._spawn.isalive())

    def signal_group(self, number: int) -> None:
        if not self._spawn.terminated:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, number)

    def finish(self, halt: Halt | None = None) -> Exit:
        """Wait for the program, and release the pty."""
        self._spawn.wait()
        self._spawn.close()
        return Exit(self._spawn.exitstatus, self._spawn.signalstatus, halt)
