"""A process to start, and how one ended."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from recorder.model.session import Stop


class Command(NamedTuple):
    argv: Sequence[str]
    env: Mapping[str, str]
    cwd: Path | None = None  # None for a program that names its own, such as a sandbox
    contained: bool = False  # killing it ends all that it started, as in a pid namespace


class Halt(NamedTuple):
    """Our decision to end a process."""

    stop: Stop
    reason: str


class Exit(NamedTuple):
    code: int | None
    signal: int | None
    halt: Halt | None = None
