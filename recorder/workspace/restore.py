"""Write stored files into a folder."""

import os
import stat
from collections.abc import Callable, Mapping
from pathlib import Path

from recorder.model.errors import RecorderError
from recorder.model.files import Entry
from recorder.model.scratch import remove_path
from recorder.model.session import Session
from recorder.store import Store
from recorder.store.blobs import read_blob
from recorder.workspace.history import tree_at


def checkout(store: Store, session: Session, folder: Path | str, step: int | None = None) -> int:
    """The workspace at the end, or after a step, in a new or empty folder. Returns the number of files."""
    tree, folder = tree_at(store, session, step=step), Path(folder)
    require_empty_folder(folder)
    folder.mkdir(parents=True, exist_ok=True)
    write_entries(store, tree, folder)
    return sum(not entry.is_directory for entry in tree.values())


def require_empty_folder(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise RecorderError(f"{folder} is not an empty folder. Name a new one.")


def write_entries(
    store: Store,
    entries: Mapping[str, Entry | None],
    root: Path,
    modified_at: Callable[[str], float] | None = None,
) -> None:
    """Put each entry at its path, or remove what is there for None. Never writes through a link or outside `root`."""
    real_folders = {""}
    folder_modes: dict[str, int] = {}
    for path in sorted(entries):
        entry, full = entries[path], f"{root}/{path}"
        if not {"", ".", ".."}.isdisjoint(path.split("/")):
            raise RecorderError(f"The stored path {path!r} leads out of its folder, so it was not written.")
        if not _reach(root, path.rpartition("/")[0], real_folders, folder_modes, make=entry is not None):
            continue
        if entry is None:
            remove_path(full)
        elif entry.is_directory:
            _reach(root, path, real_folders, folder_modes, make=True)
            folder_modes[path] = entry.mode
        else:
            _write(full, entry, read_blob(store, entry.blob), modified_at and modified_at(path))
    for path in sorted(folder_modes, reverse=True):  # last, since a folder may be read-only
        os.chmod(f"{root}/{path}", stat.S_IMODE(folder_modes[path]))


def _reach(root: Path, folder: str, real_folders: set[str], folder_modes: dict[str, int], *, make: bool) -> bool:
    """Whether `folder` is a real, writable folder; with `make`, it becomes one."""
    if folder in real_folders:
        return True
    if not _reach(root, folder.rpartition("/")[0], real_folders, folder_modes, make=make):
        return False
    full = f"{root}/{folder}"
    mode = os.lstat(full).st_mode if os.path.lexists(full) else 0
    if not stat.S_ISDIR(mode):
        if not make:
            return False
        if mode:
            os.unlink(full)
        os.mkdir(full)
    elif mode & 0o700 != 0o700:
        folder_modes[folder] = mode
        os.chmod(full, 0o700)
    real_folders.add(folder)
    return True


def _write(full: str, entry: Entry, content: bytes, modified_at: float | None) -> None:
    if entry.is_link:
        remove_path(full)
        os.symlink(content, full)
        return
    new_file = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    try:
        handle = os.open(full, new_file, 0o600)
    except FileExistsError:
        remove_path(full)
        handle = os.open(full, new_file, 0o600)
    with open(handle, "wb") as file:
        file.write(content)
        file.flush()
        os.fchmod(handle, entry.mode & 0o777)
        if modified_at:
            os.utime(handle, (modified_at, modified_at))
