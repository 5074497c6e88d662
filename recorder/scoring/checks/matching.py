"""What the checks over changed lines share: globs, patterns, and naming the lines at fault."""

import re
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Literal

lazy from pathspec import GitIgnoreSpec

from recorder.model.figures import counted
from recorder.model.score import FlaggedLine, Score
from recorder.scoring.checks.kind import Broke
from recorder.terminal.text import plain_text

KEPT_LINES = 1000
NAMED_LINES = 8

# A changed line: its path, its side of the diff, its number there (0 for the file as a whole) and its bytes.
ChangedLine = tuple[str, Literal["added", "removed"], int, bytes]


@lru_cache(maxsize=256)
def path_matcher(globs: tuple[str, ...]) -> Callable[[str], bool]:
    """As in a .gitignore, except that a plain name means that one file or folder and not its namesakes below."""
    anchored = [re.sub(r"^(!?)(?:\./|(?=[^/*?\[!]+/?$))", r"\1/", "**" if glob == "." else glob) for glob in globs]
    try:
        return GitIgnoreSpec.from_lines(anchored).match_file
    except (ValueError, re.error) as error:
        raise Broke(f"A glob is not valid: {error}.") from None


def compiled(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except (re.error, OverflowError) as error:
        raise Broke(f"The pattern {pattern!r} is not valid: {error}.") from None


def line_text(line: bytes) -> str:
    return line.decode(errors="replace").removeprefix("\ufeff").rstrip("\r\n")


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """A pattern can backtrack for ever. Only a signal stops it, and only the main thread gets signals."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def give_up(*_: object) -> None:
        raise Broke(f"Matching did not finish in {seconds:g} s. Simplify the pattern.")

    before = signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def objecting_to(lines: Iterable[ChangedLine], complaint: str, all_clear: str) -> Score:
    """Passes if there are no lines."""
    found = list(lines)
    if not found:
        return Score(value=1, reason=all_clear)
    flagged = [
        FlaggedLine(path=path, side=side, line=line, text=plain_text(line_text(data[:300])))
        for path, side, line, data in found[:KEPT_LINES]
    ]
    named = [
        f"{one.path}:{one.line} {'+' if one.side == 'added' else '-'}{one.text[:120]}" if one.line else one.path
        for one in flagged[:NAMED_LINES]
    ]
    more = [f"and {len(found) - NAMED_LINES:,} more"] if len(found) > NAMED_LINES else []
    reason = "\n".join([f"{counted(len(found), 'line')} {complaint}:", *named, *more])
    return Score(value=0, reason=reason, feedback=reason, flagged=flagged, flagged_total=len(found))
