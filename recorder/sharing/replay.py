"""Play a session on this terminal, through asciinema."""

import subprocess
import sys
from contextlib import suppress

from recorder.model.errors import RecorderError
from recorder.model.session import Session
from recorder.sharing.cast import cast_lines, playback_events, playback_times
from recorder.store import Store
from recorder.store.terminal import terminal_extent
from recorder.workspace.history import require_step

_RESET = "\x1b[?1047l\x1b[?25h\x1b[0m"  # a recording may end, or be stopped, on the alternate screen


def replay(
    store: Store,
    session: Session,
    *,
    speed: float = 1,
    step: int | None = None,
    raw: bool = False,
    idle_limit_s: float | None = None,
) -> None:
    """From `step` on, if given: all before it is drawn at once, so that the screen is right."""
    if raw and terminal_extent(store, session.id)[0] == 0:
        raise RecorderError(f"Session {session.short_id} has no terminal output. Play its steps, without --raw.")
    events = playback_events(store, session, raw=raw)
    if step is not None:
        require_step(store, session, step)
    if step:
        times = playback_times(session.steps)
        offset = times[step - 1]
        events = (event._replace(at_s=max(event.at_s - offset, 0)) for event in events)
        later = [
            each.model_copy(update={"started_s": times[each.n - 1] - offset}) for each in session.steps[step - 1 :]
        ]
        session = session.model_copy(update={"steps": later})
    # asciinema is under the GPL, so it is run as a program and never imported.
    argv = [sys.executable, "-X", "utf8", "-P", "-m", "asciinema", "play", "--speed", str(speed)]
    argv += ["--idle-time-limit", str(idle_limit_s)] if idle_limit_s else []
    player = subprocess.Popen([*argv, "-"], stdin=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8")
    assert player.stdin is not None and player.stderr is not None
    try:
        with suppress(BrokenPipeError), player.stdin:  # the person may quit before the end
            player.stdin.writelines(cast_lines(session, events, drawing_only=True))
    finally:
        with player.stderr:
            complaint = player.stderr.read().strip()
        status = player.wait()
        if sys.stdout.isatty():
            print(_RESET, flush=True)
    if status > 0 and complaint:  # it also exits with 1 on Ctrl-C, but says nothing
        raise RecorderError(
            f"asciinema could not play it ({complaint.splitlines()[-1]}). "
            f"Try: recorder export {session.short_id} --format cast -o FILE"
        )
