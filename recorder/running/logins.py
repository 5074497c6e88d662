"""Carry a login that the agent refreshed in its sandbox back to the user's HOME.

Some providers accept each refresh token only once, so losing the new one would log the user out.
"""

import fcntl
import os
from collections.abc import Sequence
from pathlib import Path


class Logins:
    def __init__(self, names: Sequence[str], home: Path, sandbox_home: Path) -> None:
        self._home, self._sandbox_home = home, sandbox_home
        self._known = {name: _content(home / name) for name in names}

    def copy_back(self) -> None:
        for name, known in self._known.items():
            refreshed = _content(self._sandbox_home / name)
            if known is None or not refreshed or refreshed == known:
                continue
            login = (self._home / name).resolve()
            folder = os.open(login.parent, os.O_RDONLY)
            try:
                fcntl.flock(folder, fcntl.LOCK_EX)
                if _content(login) == known:  # else the user or another session has a newer one
                    new = login.with_name(f"{login.name}.recorder")
                    new.touch(mode=0o600)
                    new.write_bytes(refreshed)
                    new.replace(login)
                    self._known[name] = refreshed
            finally:
                os.close(folder)


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None
