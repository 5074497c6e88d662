"""Temporary folders that do not outlive their process for long, even when it is killed."""

import fcntl
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from recorder.model.errors import RecorderError

_REMOVE = 'rm -rf "$0" || { chmod -R u+rwx "$0"; rm -rf "$0"; }'


def scratch_root() -> Path:
    """One private folder holds every workspace, so that a sandbox can hide them all."""
    root = Path(tempfile.gettempdir()).resolve() / f"recorder-{os.getuid()}"
    root.mkdir(mode=0o700, exist_ok=True)
    if root.lstat().st_uid != os.getuid():
        raise RecorderError(f"{root} belongs to another user. Remove it, or set TMPDIR to a folder of your own.")
    return root


@contextmanager
def scratch_folder(*, large: bool = False) -> Iterator[Path]:
    """Nobody waits for a `large` one to be removed, which can take longer than it took to fill."""
    folder = Path(tempfile.mkdtemp(dir=scratch_root()))
    in_use = os.open(folder, os.O_RDONLY)
    fcntl.flock(in_use, fcntl.LOCK_SH)
    try:
        yield folder
    finally:
        if large:
            _run_shell(f"({_REMOVE}) &", folder)
        else:
            remove_path(folder)
        os.close(in_use)


def remove_abandoned_scratch() -> None:
    for folder in scratch_root().iterdir():
        with suppress(OSError):
            handle = os.open(folder, os.O_RDONLY)
            try:
                if time.time() - os.fstat(handle).st_ctime > 10:  # a new one may not be locked yet
                    fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    remove_path(folder)
            finally:
                os.close(handle)


def remove_path(path: Path | str) -> None:
    """Whatever is there, read-only folders included; a link is removed, never followed."""
    if os.path.islink(path) or not os.path.isdir(path):
        with suppress(FileNotFoundError, NotADirectoryError):
            os.unlink(path)
        return
    try:
        shutil.rmtree(path)
    except OSError, RecursionError:  # read-only, or nested deeper than Python can follow
        _run_shell(_REMOVE, path)


def _run_shell(script: str, path: Path | str) -> None:
    null = subprocess.DEVNULL
    argv = ["/bin/sh", "-c", script, os.path.abspath(path)]
    subprocess.call(argv, stdin=null, stdout=null, stderr=null, start_new_session=True)
