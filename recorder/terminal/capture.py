"""Run a program unattended under a pty, and leave nothing of it alive."""

import select
import signal
import tempfile
import time
from collections.abc import Callable

from recorder.model.command import Command, Exit, Halt
from recorder.terminal.child import PtyChild
from recorder.terminal.descendants import Descendants
from recorder.terminal.recording import TerminalRecording

WATCH_EVERY_S = 0.25
GRACE_S = 2  # between asking a program to end and killing it
INTERRUPTED = Halt("interrupted", "The run was interrupted.")


def capture(
    command: Command,
    recording: TerminalRecording,
    size: tuple[int, int],
    stdin: bytes = b"",
    watch: Callable[[], Halt | None] = lambda: None,
) -> Exit:
    """`watch` is asked a few times a second whether to end the program. Ctrl-C ends it too, as a Halt."""
    descendants = None if command.contained else Descendants()
    if descendants:
        command = command._replace(env={**command.env, **descendants.environment})
    # A file, because a pty cuts long lines short and an open pipe makes some CLIs wait.
    with tempfile.TemporaryFile() as prompt:
        prompt.write(stdin)
        prompt.seek(0)
        child = PtyChild(command, size, prompt.fileno())

    def look() -> Halt | None:
        if descendants:
            descendants.look()
        return watch()

    halt = None
    try:
        if descendants:
            descendants.follow(child.pid)
        if halt := _read_until(child, recording, look):
            child.signal_group(signal.SIGTERM)
            deadline = time.monotonic() + GRACE_S
            _read_until(child, recording, lambda: halt if time.monotonic() > deadline else None)
    except KeyboardInterrupt:
        halt = halt or INTERRUPTED
    finally:
        child.signal_group(signal.SIGKILL)
        if descendants:
            descendants.end()
        child.drain(lambda data: recording.add("o", data))
        ended = child.finish(halt)
        recording.flush(last=True)
    return ended


def _read_until(child: PtyChild, recording: TerminalRecording, watch: Callable[[], Halt | None]) -> Halt | None:
    """Until the program exits, or `watch` says to stop."""
    sources, pause = [child.fd], WATCH_EVERY_S
    next_look = time.monotonic() + WATCH_EVERY_S
    while True:
        data = child.read() if sources else None
        if data:
            recording.add("o", data)
        elif not child.running():
            return None
        else:
            if data is None:  # the pty is closed, so the exit is nearly always a moment away
                pause = 0.0002 if sources else min(pause * 2, WATCH_EVERY_S)
                sources = []
            select.select(sources, [], [], pause)
        if time.monotonic() >= next_look:
            if not child.running():
                return None
            if halt := watch():
                return halt
            next_look = time.monotonic() + WATCH_EVERY_S
