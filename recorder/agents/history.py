"""Pick a conversation's files out of a CLI's history."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from recorder.agents.parsing.json_text import first_record
from recorder.agents.parsing.values import Record
from recorder.model.transcript import NativeLog

_CLOCK_SLACK_S = 0.05  # a file's time comes from a coarser clock than ours


def read_files(paths: Iterable[Path]) -> NativeLog:
    """Those that exist, by name. Links are not followed: the agent can write where its log lies."""
    log = {}
    for path in paths:
        with suppress(FileNotFoundError):  # some CLIs replace a file by removing it first
            if path.is_file() and not path.is_symlink():
                log[path.name] = path.read_bytes()
    return log


def changed_since(since: float, paths: Iterable[Path]) -> list[Path]:
    """By name. It keeps the user's older sessions, of which there may be thousands, from being opened."""
    changed = []
    for path in paths:
        with suppress(FileNotFoundError):
            if path.stat().st_mtime >= since - _CLOCK_SLACK_S and path.is_file():
                changed.append(path)
    return sorted(changed)


def header_of(path: Path) -> Record:
    """Its first record; empty if that is not written yet."""
    with suppress(FileNotFoundError), path.open("rb") as file:
        return first_record(file.read(1 << 16))
    return {}


def is_within(named: object, folder: Path) -> bool:
    """Whether a log's working folder is this one, or lies in it."""
    return isinstance(named, str) and bool(named) and Path(named).resolve().is_relative_to(folder.resolve())
