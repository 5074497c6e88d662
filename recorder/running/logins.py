"""Carry a login that the agent refreshed in its sandbox back to the user's HOME.

Some providers accept each refresh token only once, so losing the new one would log the user out.
"""

import fcntl
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from recorder.running.agent_access import as_written


class Logins:
    def __init__(
        self,
        names: Sequence[str],
        home: Path,
        sandbox_home: Path,
        to_keep: Callable[[bytes, bytes], bytes] = lambda before, after: after,
    ) -> None:
        self._home, self._sandbox_home, self._to_keep = home, sandbox_home, to_keep
        self._known = {name: (home / name).read_bytes() for name in names if (home / name).is_file()}

    def copy_back(self) -> None:
        for name, known in self._known.items():
            written = as_written(name, self._sandbox_home)
            # A link that the agent left would lead to a file outside its sandbox.
            if not written.is_file() or not written.resolve().is_relative_to(self._sandbox_home.parent.resolve()):
                continue
            refreshed = self._to_keep(known, written.read_bytes())
            if refreshed and refreshed != known and _replace((self._home / name).resolve(), known, refreshed):
                self._known[name] = refreshed


def _replace(login: Path, known: bytes, refreshed: bytes) -> bool:
    """False if the user or another session has saved a newer one."""
    folder = os.open(login.parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        if not login.is_file() or login.read_bytes() != known:
            return False
        new = login.with_name(f"{login.name}.recorder")
        new.touch(mode=0o600)
        new.write_bytes(refreshed)
        new.replace(login)
        return True
    finally:
        os.close(folder)
