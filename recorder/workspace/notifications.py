"""Ask the kernel which paths have changed. Where it cannot say, callers scan instead."""

import os
import sys
import threading
from pathlib import Path
from typing import NamedTuple

lazy from inotify_simple import INotify, flags

SUPPORTED = sys.platform == "linux"


class Touched(NamedTuple):
    paths: set[str]
    folders: set[str]  # made or moved here, so that all within them is in doubt


class Notifications:
    """inotify, with no delay: any would merge the edits of steps that are only 20 ms apart."""

    def __init__(self, root: Path, *, every_write: bool = False) -> None:
        """With `every_write`, a file counts as touched before its writer has closed it."""
        self._root = root
        self.every_write = every_write
        self._folders: dict[int, str] = {}
        self._inotify = None
        self.reliable = False
        if SUPPORTED:
            try:
                self._inotify = INotify(nonblocking=True)
                self.reliable = True
            except OSError:  # the user's limit on instances is reached
                pass

    def fileno(self) -> int:
        assert self._inotify is not None
        return int(self._inotify.fileno())

    def watch(self, folder: str) -> None:
        if not (self.reliable and self._inotify):
            return
        events = flags.CLOSE_WRITE | flags.MOVED_TO | flags.MOVED_FROM | flags.DELETE | flags.CREATE | flags.ATTRIB
        try:
            watch = self._inotify.add_watch(
                f"{self._root}/{folder}", events | flags.MODIFY * self.every_write | flags.DONT_FOLLOW
            )
            self._folders[watch] = folder
        except FileNotFoundError, NotADirectoryError:
            pass
        except OSError:  # out of watches, or not ours to read
            self.reliable = False

    def drain(self) -> Touched | None:
        """What was touched since the last call; None if that is not known."""
        if not (self.reliable and self._inotify):
            return None
        touched, overflowed = Touched(set(), set()), False
        for watch, mask, _, name in self._inotify.read(timeout=0):
            overflowed |= bool(mask & flags.Q_OVERFLOW)
            if watch not in self._folders or mask & flags.IGNORED:
                continue
            path = "/".join(filter(None, (self._folders[watch], name)))
            if mask & flags.ISDIR and mask & (flags.CREATE | flags.MOVED_TO):
                touched.folders.add(path)
            # A new file is read when its writer closes it. A link has no writer.
            if self.every_write or mask != flags.CREATE or self._is_link(path):
                touched.paths.add(path)
        return None if overflowed else touched

    def _is_link(self, path: str) -> bool:
        full = f"{self._root}/{path}"
        try:
            return os.path.islink(full) or os.lstat(full).st_nlink > 1
        except OSError:
            return False

    def close(self) -> None:
        if self._inotify:  # the kernel takes some 10 ms over this
            threading.Thread(target=self._inotify.close, daemon=True).start()
        self._inotify, self.reliable = None, False
