"""Run a program under a pty while the person uses it as if nothing stood between."""

import os
import select
import signal
import termios
import tty
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from recorder.model.command import Command, Exit
from recorder.terminal.child import PtyChild
from recorder.terminal.job_control import become_foreground_job, is_suspended
from recorder.terminal.recording import TerminalRecording

DEFAULT_SIZE = (120, 40)
_FORWARDED = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
# Leaves the alternate screen; shows the cursor; turns off mouse reports, bracketed paste and the kitty keyboard.
_RESET_MODES = b"\x1b[?1047l\x1b[?25h\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1004l\x1b[?1006l\x1b[?2004l\x1b[<u\x1b[0m"


def terminal_size() -> tuple[int, int]:
    for fd in (1, 0, 2):
        with suppress(OSError):
            columns, rows = os.get_terminal_size(fd)
            if columns and rows:
                return columns, rows
    return DEFAULT_SIZE


def pass_through(command: Command, recording: TerminalRecording, *, quiet: bool = False, keys: bool = False) -> Exit:
    """`quiet` shows no output; `keys` also records what is typed. Call it from the main thread."""
    with _signals_as_bytes() as signals:
        return _Passthrough(command, recording, quiet, keys).run(signals)


class _Passthrough:
    def __init__(self, command: Command, recording: TerminalRecording, quiet: bool, keys: bool) -> None:
        self.recording, self.showing, self.keys = recording, not quiet, keys
        self.modes = termios.tcgetattr(0) if os.isatty(0) and _in_foreground() else None
        self.typed = b""  # what the program has not taken yet
        self.size = terminal_size()
        stdin = None if os.isatty(0) else os.dup(0)  # a pipe or a file goes to the program as it is
        try:
            self.child = PtyChild(command, self.size, stdin, self._prepare_child)
        finally:
            if stdin is not None:
                os.close(stdin)

    def _prepare_child(self) -> None:
        signal.set_wakeup_fd(-1)
        if self.modes:
            termios.tcsetattr(0, termios.TCSANOW, self.modes)
            become_foreground_job()

    def run(self, signals: int) -> Exit:
        try:
            self._take_terminal()
            self._relay(signals)
            self.child.drain(self._show)
        finally:
            self._give_terminal_back()
        ended = self.child.finish()
        if ended.signal and self.showing and os.isatty(1):  # it had no chance to tidy up
            self._write(_RESET_MODES)
        return ended

    def _relay(self, signals: int) -> None:
        child = self.child
        sources = [signals, child.fd, *([0] if self.modes else [])]
        while True:
            readable, _, _ = select.select(sources, [child.fd] if self.typed and child.fd in sources else [], [])
            if 0 in readable and not self._read_keys():
                sources.remove(0)
            if self.typed:
                with suppress(OSError):
                    self.typed = self.typed[os.write(child.fd, self.typed) :]
            if child.fd in readable:
                if data := child.read():
                    self._show(data)
                elif data is None:
                    sources.remove(child.fd)
            if signals in readable:
                for number in os.read(signals, 256):
                    self._on_signal(number)
                if not child.running():
                    return

    def _read_keys(self) -> bool:
        try:
            typed = os.read(0, 65536)
        except OSError:
            return False
        self.typed += typed
        if typed and self.keys:
            self.recording.add("i", typed)
        return bool(typed)

    def _show(self, data: bytes) -> None:
        if self.showing:
            self._write(data)
        self.recording.add("o", data)

    def _write(self, data: bytes) -> None:
        while data:
            try:
                data = data[os.write(1, data) :]
            except BlockingIOError:
                select.select([], [1], [])
            except OSError:  # nobody reads any more, as after `| head`; the program would have been told the same
                self.showing = False
                self.child.signal_group(signal.SIGPIPE)
                return

    def _on_signal(self, number: int) -> None:
        if number == signal.SIGWINCH:
            self._follow_size()
        elif number in _FORWARDED:
            self.child.signal_group(number)
        elif self.modes and is_suspended(self.child.pid):
            self.child.drain(self._show)
            self._give_terminal_back()
            os.kill(os.getpid(), signal.SIGTSTP)  # returns on `fg`
            self._take_terminal()
            self._follow_size()
            self.child.signal_group(signal.SIGCONT)

    def _follow_size(self) -> None:
        if (size := terminal_size()) != self.size:
            self.size = size
            self.child.resize(size)
            self.recording.add("r", b"%dx%d" % size)

    def _take_terminal(self) -> None:
        if self.modes:
            tty.setraw(0, termios.TCSADRAIN)  # keeps what was typed ahead

    def _give_terminal_back(self) -> None:
        if self.modes:
            with suppress(termios.error):
                termios.tcsetattr(0, termios.TCSADRAIN, self.modes)


def _in_foreground() -> bool:
    try:
        return os.tcgetpgrp(0) == os.getpgrp()
    except OSError:  # not our controlling terminal, so there is no job control to obey
        return True


@contextmanager
def _signals_as_bytes() -> Iterator[int]:
    """A descriptor from which the numbers of arriving signals can be read."""
    with ExitStack() as undo:
        reader, writer = os.pipe()
        undo.callback(os.close, reader)
        undo.callback(os.close, writer)
        os.set_blocking(writer, False)
        undo.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(writer, warn_on_full_buffer=False))
        for number in (signal.SIGWINCH, signal.SIGCHLD, *_FORWARDED):
            undo.callback(signal.signal, number, signal.signal(number, lambda *_: None))
        yield reader
