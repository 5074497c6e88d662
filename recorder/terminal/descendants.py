"""End everything that a process started, including what left its session and lost its parent."""

import ctypes
import os
import secrets
import sys
from contextlib import suppress
from typing import ClassVar

import psutil

MARKER = "RECORDER_PROCESS_TREE"
_SET_CHILD_SUBREAPER = 36


def adopt_orphans(adopt: bool) -> bool:
    """Have orphans handed to this process instead of init. False where the system cannot."""
    return sys.platform == "linux" and not ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, int(adopt), 0, 0, 0)


class Descendants:
    """Make one before starting the process, which gets `environment` and a session of its own; then `follow` it.

    Where orphans cannot be adopted, they are known by having been seen earlier, or by a marker in their environment.
    """

    _roots: ClassVar[set[int]] = set()  # of every tree that this process follows, lest one end another

    def __init__(self) -> None:
        self.environment = {MARKER: secrets.token_hex(8)}
        self._adopting = adopt_orphans(True)
        self._not_ours = set(psutil.Process().children())
        self._seen: set[psutil.Process] = set()
        self._root = 0

    def follow(self, pid: int) -> None:
        self._root = pid
        self._roots.add(pid)

    def look(self) -> None:
        """Call now and then while the process runs."""
        if not self._adopting:
            self._seen |= self._alive()

    def end(self) -> None:
        """The process itself is left for the caller to wait for."""
        while alive := self._alive():
            killed = [process for process in alive if self._kill(process)]
            if not killed:
                break
            self._seen |= alive
        for process in self._seen | self._adopted():
            if process.pid != self._root:
                with suppress(ChildProcessError):
                    os.waitpid(process.pid, os.WNOHANG)
        self._roots.discard(self._root)
        if self._adopting and not self._roots:
            adopt_orphans(False)

    def _adopted(self) -> set[psutil.Process]:
        found = set()
        for child in set(psutil.Process().children()) - self._not_ours:
            with suppress(ProcessLookupError):
                if child.pid == self._root or (child.pid not in self._roots and os.getsid(child.pid) != os.getsid(0)):
                    found.add(child)
        return found

    def _marked(self) -> set[psutil.Process]:
        marked = psutil.process_iter(["environ"])
        return {process for process in marked if self.environment.items() <= (process.info["environ"] or {}).items()}

    def _alive(self) -> set[psutil.Process]:
        alive = set()
        for top in self._adopted() | self._seen | (set() if self._adopting else self._marked()):
            with suppress(psutil.Error):
                if top.is_running() and top.status() != psutil.STATUS_ZOMBIE:
                    alive |= {top, *top.children(recursive=True)}
        return alive

    @staticmethod
    def _kill(process: psutil.Process) -> bool:
        try:
            process.kill()
        except psutil.AccessDenied:
            return False
        except psutil.NoSuchProcess:
            pass
        return True
