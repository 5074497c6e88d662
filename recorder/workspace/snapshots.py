"""Keep the store up to date with a folder, reading only the files whose metadata has changed."""

import errno
import os
import re
import stat
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from recorder.model.errors import RecorderError
from recorder.model.files import Entry, Tree
from recorder.store import Store
from recorder.store.blobs import PackedBlob, blob_hash, compress, has_blob, note_secret_spans, write_packed

MAX_FILE_BYTES = 500_000_000
MAX_FILES = 2_000_000
MAX_DEPTH = 200
_WRITE_EVERY_BYTES = 8_000_000
# What reading gives if the path has gone, or has become another kind of thing, since `lstat`.
_GONE_OR_REPLACED = {errno.ENOENT, errno.ENOTDIR, errno.EISDIR, errno.ELOOP, errno.EINVAL}
UNSURE = 0  # a signature that matches nothing


class Difference(NamedTuple):
    at: float  # Unix time
    path: str
    before: Entry | None
    after: Entry | None


def signature(status: os.stat_result) -> int:
    """With ctime, which no program can set back: size and mtime alone miss quick edits of the same size."""
    return hash((status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino, status.st_mode))


def stale_paths(root: Path, signatures: dict[str, int]) -> list[str]:
    """Those that are gone or have changed. A folder changes when a name is added to it or taken away."""
    stale, lstat = [], os.lstat
    try:
        folder = os.open(root, os.O_RDONLY)
    except OSError:
        return list(signatures)
    for path, known in signatures.items():
        try:
            if signature(lstat(path or ".", dir_fd=folder)) == known:
                continue
        except OSError:
            pass
        stale.append(path)
    os.close(folder)
    return stale


def _open_in_place(path: str, flags: int) -> int:
    """Without following a link or waiting on a FIFO."""
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)


class Snapshots:
    """The latest state of one folder. The path of the folder itself is ""."""

    def __init__(
        self,
        store: Store,
        root: Path,
        tree: Tree | None = None,
        signatures: dict[str, int] | None = None,
        secrets: Sequence[bytes] = (),
    ) -> None:
        self.store, self.root = store, root
        self.tree: Tree = tree or {}
        self.signatures = signatures or {"": UNSURE}
        self._omitted: dict[str, str] = {}  # path -> why
        self.leave_out: Callable[[str, bool], bool] = lambda path, is_directory: False
        self.before_listing: Callable[[str], None] = lambda folder: None
        self._prefix = f"{root}/"
        self._secrets = secrets
        self._blobs: dict[str, PackedBlob] = {}
        self._blob_bytes = 0

    def notes(self) -> list[str]:
        omitted = [f"{path!r} was not stored: {why}." for path, why in self._omitted.items()]
        return omitted[:10] + ([f"{len(omitted) - 10:,} more files were not stored."] if len(omitted) > 10 else [])

    def scan(self) -> list[Difference]:
        """Look at everything. This is the authority; `look_at` is the quick way."""
        stale = stale_paths(self.root, self.signatures)
        return self.look_at(stale, folders=set(stale))

    def look_at(self, paths: Iterable[str], folders: set[str]) -> list[Difference]:
        """Read these paths again. Of the folders already known, only `folders` are searched for new names."""
        wanted = set()
        for path in paths:
            while path not in wanted:  # with its folders, in case one has become a link that leads elsewhere
                wanted.add(path)
                path = path.rpartition("/")[0]
        differences: list[Difference] = []
        pending = sorted(wanted, reverse=True)
        while pending:
            path = pending.pop()
            new_names = self._look(path, path in folders, differences)
            pending += [name for name in new_names if name not in wanted]
        self._forget_orphans(differences)
        self._write_blobs()
        return differences

    def _look(self, path: str, search: bool, differences: list[Difference]) -> list[str]:
        before = self.tree.get(path)
        status = self._status(path)
        after = self._read(path, status, before) if status else None
        if path and after != before:
            differences.append(Difference(status.st_ctime if status else self._removed_at(path), path, before, after))
            if after:
                self.tree[path] = after
            else:
                del self.tree[path]
        if not (status and after):
            if path:
                self.signatures.pop(path, None)
            return []
        if after.is_directory and not search and (not path or (before and before.is_directory)):
            return []
        # On a coarse clock, a second write within the same tick would leave the signature as it is.
        tick = 0.02 if status.st_ctime_ns % 10**9 else 2
        self.signatures[path] = signature(status) if time.time() - status.st_ctime > tick else UNSURE
        return self._new_names(path) if after.is_directory else []

    def _status(self, path: str) -> os.stat_result | None:
        folder = path.rpartition("/")[0]
        if folder and not (folder in self.tree and self.tree[folder].is_directory):
            return None
        try:
            status = os.lstat(self._prefix + path)
        except OSError:
            return None
        is_new = path and path not in self.tree
        return None if is_new and self.leave_out(path, stat.S_ISDIR(status.st_mode)) else status

    def _read(self, path: str, status: os.stat_result, before: Entry | None) -> Entry | None:
        """None for what is neither file, link nor folder: reading a FIFO would block."""
        try:
            if stat.S_ISDIR(status.st_mode):
                return Entry(status.st_mode, "")
            if stat.S_ISLNK(status.st_mode):
                return Entry(stat.S_IFLNK | 0o777, self._keep(os.fsencode(os.readlink(self._prefix + path))))
            if not stat.S_ISREG(status.st_mode):
                return None
            if status.st_size > MAX_FILE_BYTES:
                self._omitted[path] = f"it is larger than {MAX_FILE_BYTES // 10**6} MB"
                return before
            with open(self._prefix + path, "rb", 0, opener=_open_in_place) as file:
                blob = self._keep(file.readall())
        except OSError as error:
            if error.errno in _GONE_OR_REPLACED:
                return None
            self._omitted[path] = f"it cannot be read: {error.strerror}"
            return before
        except MemoryError:
            self._omitted[path] = "there is too little memory for it"
            return before
        self._omitted.pop(path, None)
        return Entry(status.st_mode, blob)

    def _new_names(self, folder: str) -> list[str]:
        if len(self.tree) > MAX_FILES:
            raise RecorderError(f"{self.root} holds over {MAX_FILES:,} files. Work in a smaller folder.")
        if folder.count("/") >= MAX_DEPTH:
            self._omitted[f"{folder[:60]}..."] = f"it is nested over {MAX_DEPTH} folders deep"
            return []
        self.before_listing(folder)
        try:
            names = os.listdir(self._prefix + folder)
        except OSError:
            return []
        paths = [f"{folder}/{name}" for name in names] if folder else names
        return [path for path in paths if path not in self.tree]

    def _removed_at(self, path: str) -> float:
        """When the folder that held it last changed, which is closer than when we noticed."""
        while path:
            path = path.rpartition("/")[0]
            try:
                return os.lstat(self._prefix + path).st_ctime
            except OSError:
                continue
        return time.time()

    def _forget_orphans(self, differences: list[Difference]) -> None:
        """A folder that was moved away takes its contents along, with no word of each."""
        gone = {
            path: at
            for at, path, before, after in differences
            if before and before.is_directory and not (after and after.is_directory)
        }
        for path in self.inside(gone):
            differences.append(Difference(max(gone.values()), path, self.tree.pop(path), None))
            self.signatures.pop(path, None)

    def inside(self, folders: Iterable[str]) -> list[str]:
        """The known paths beneath these folders."""
        wanted = set(folders)
        if not wanted:
            return []
        found = []
        for path in sorted(self.tree):
            if path.rpartition("/")[0] in wanted:
                wanted.add(path)
                found.append(path)
        return found

    def _keep(self, content: bytes) -> str:
        hash = blob_hash(content)
        if hash not in self._blobs and not has_blob(self.store, hash):
            packed = PackedBlob(hash, len(content), compress(content))
            if len(packed.data) > _WRITE_EVERY_BYTES:  # alone, so that running out of memory loses no other
                write_packed(self.store, [packed])
            else:
                self._blobs[hash] = packed
                self._blob_bytes += len(packed.data)
        held = [secret for secret in self._secrets if secret in content]
        if held or self._blob_bytes > _WRITE_EVERY_BYTES:
            self._write_blobs()
        for secret in held:
            note_secret_spans(self.store, hash, [found.span() for found in re.finditer(re.escape(secret), content)])
        return hash

    def _write_blobs(self) -> None:
        if self._blobs:
            write_packed(self.store, self._blobs.values())
            self._blobs, self._blob_bytes = {}, 0
