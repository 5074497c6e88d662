"""Workspace states. Plain tuples, because there is one for every file of a large tree."""

import stat
from typing import NamedTuple


class Entry(NamedTuple):
    """One file, symbolic link or directory."""

    mode: int  # st_mode: the type and the permission bits
    blob: str  # hash of the content, or of a link's target; empty for a directory

    @property
    def is_directory(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)


# Relative paths with "/" between names, decoded by os.fsdecode so that any name survives.
Tree = dict[str, Entry]

# What to put at each path to get from one tree to another; None removes it.
Overlay = dict[str, Entry | None]


class Change(NamedTuple):
    """One path seen in a new state. A session's changes, in order, lead from its starting tree to its result."""

    at_s: float
    turn: int  # the turn that was running, or the latest one; 0 where only the transcript can tell
    path: str
    before: Entry | None
    after: Entry | None
    step: int = 0  # derived: the step that made it
    shown: bool = True  # derived: false for .git, ignored files, caches and the CLI's housekeeping
    by_person: bool = False  # derived: made between turns, so not the agent's work
