"""Move files between a container and the store.

GNU tar inside the container is the quick way. The engine's `cp` serves images that have none, or whose tar is broken.
"""

import io
import os
import re
import shlex
import stat
import subprocess
import tarfile
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import batched

from recorder.model.errors import RecorderError
from recorder.model.files import Entry, Tree
from recorder.sandbox.container.engine import log_tail
from recorder.sandbox.container.layers import Details, Layer
from recorder.sandbox.container.shell import OUTBOX, Container
from recorder.store import Store
from recorder.store.blobs import read_blob
from recorder.workspace.snapshots import MAX_FILE_BYTES

_GNU_TAR = (
    "case $(tar --version) in *GNU*) ;; *) exit 127;; esac\n"
    "tar -C / --numeric-owner --acls --xattrs --xattrs-include='user.*' --xattrs-include=security.capability"
)
_TYPES = {tarfile.DIRTYPE: stat.S_IFDIR, tarfile.SYMTYPE: stat.S_IFLNK, tarfile.FIFOTYPE: stat.S_IFIFO}
_ATTRIBUTES = ("SCHILY.acl.", "SCHILY.xattr.")

Members = Iterator[tuple[str, tarfile.TarInfo, tarfile.TarFile]]


def is_within(path: str, folders: Collection[str]) -> bool:
    while path and path not in folders:
        path = path.rpartition("/")[0]
    return bool(path)


def is_pipe(entry: Entry) -> bool:
    return stat.S_ISFIFO(entry.mode)


def put_files(container: Container, store: Store, files: Tree, details: Mapping[str, Details]) -> None:
    if not files:
        return
    archive_path, inside = container.new_file()
    with tarfile.open(archive_path, "w") as archive:
        for path, entry in sorted(files.items()):
            content = read_blob(store, entry.blob) if entry.blob else b""
            archive.addfile(_member(path, entry, details.get(path, Details()), content), io.BytesIO(content))
    if container.order(f"{_GNU_TAR} --keep-directory-symlink -xpf {inside}").code:
        keep_owners = ["--archive=false"] if container.engine.name == "podman" else []
        with archive_path.open("rb") as source:
            argv = [container.engine.program, "cp", *keep_owners, "-", f"{container.name}:/"]
            done = subprocess.run(argv, stdin=source, capture_output=True, check=False)
        if done.returncode:
            raise RecorderError(f"Files cannot be put into the container: {log_tail(done.stderr)}. Check the disk.")
    archive_path.unlink()


def _member(path: str, entry: Entry, details: Details, content: bytes) -> tarfile.TarInfo:
    member = tarfile.TarInfo(path)
    member.type = next((kind for kind, mode in _TYPES.items() if mode == stat.S_IFMT(entry.mode)), tarfile.REGTYPE)
    member.mode, member.uid, member.gid = stat.S_IMODE(entry.mode), details.uid, details.gid
    member.mtime = int(time.time()) if details.modified_at is None else details.modified_at
    member.pax_headers = details.attributes or {}
    if entry.is_link:
        member.linkname = os.fsdecode(content)
    elif member.isreg():
        member.size = len(content)
    return member


def take_files(
    container: Container, paths: Sequence[str], folders: Sequence[str], keep: Callable[[bytes], str]
) -> Layer:
    """The paths themselves, and the folders with all that is in them. `keep` stores content and returns its hash."""
    layer = Layer()
    if not (paths or folders):
        return layer
    by_tar = _pack_with_tar(container, paths, folders)
    for path, member, archive in _packed(container) if by_tar else _copied(container, paths, folders):
        if member.size > MAX_FILE_BYTES:
            layer.unsaved.append(f"/{path}, which is larger than {MAX_FILE_BYTES // 10**6} MB")
        elif entry := _entry(member, archive, layer.files, keep):
            attributes = {name: value for name, value in member.pax_headers.items() if name.startswith(_ATTRIBUTES)}
            layer.files[path] = entry
            layer.details[path] = Details(member.uid, member.gid, member.mtime, attributes or None)
    if not by_tar:
        _ask_for_owners(container, layer)
    return layer


def _entry(member: tarfile.TarInfo, archive: tarfile.TarFile, seen: Tree, keep: Callable[[bytes], str]) -> Entry | None:
    """None for a device. A hard link becomes a copy."""
    mode = stat.S_IMODE(member.mode)
    if member.islnk():
        return seen.get(member.linkname)
    if member.isdir():
        return Entry(stat.S_IFDIR | mode, "")
    if member.isreg() and (content := archive.extractfile(member)):
        return Entry(stat.S_IFREG | mode, keep(content.read()))
    kind = _TYPES.get(member.type)
    return Entry(kind | mode, keep(os.fsencode(member.linkname))) if kind else None


def _pack_with_tar(container: Container, paths: Sequence[str], folders: Sequence[str]) -> bool:
    alone, whole = (container.new_file(os.fsencode("".join(f"{p}\0" for p in names)))[1] for names in (paths, folders))
    selection = f"--null --no-recursion -T {alone} --recursion -T {whole}"
    options = "--format=posix --pax-option=delete=atime,delete=ctime --sparse --ignore-failed-read"
    return container.order(f"{_GNU_TAR} {options} -cf {OUTBOX}/taken {selection}").code <= 1  # 1: a file was changing


def _packed(container: Container) -> Members:
    with container.take_file("taken") as file, tarfile.open(fileobj=file, mode="r:") as archive:
        yield from ((member.name, member, archive) for member in archive)


def _ask_for_owners(container: Container, layer: Layer) -> None:
    """`cp` says that all is root's."""
    for some in batched(list(layer.details), 500, strict=False):
        answer = container.order(shlex.join(["stat", "-c", "%u %g", *(f"/{path}" for path in some)]))
        owners = re.findall(rb"^(\d+) (\d+)$", answer.output, re.MULTILINE)
        for path, (uid, gid) in zip(some, owners, strict=True) if len(owners) == len(some) else ():
            layer.details[path] = layer.details[path]._replace(uid=int(uid), gid=int(gid))


def _copied(container: Container, paths: Sequence[str], folders: Sequence[str]) -> Members:
    wanted = set(paths)
    for top in sorted({path.partition("/")[0] for path in (*paths, *folders)}):
        argv = [container.engine.program, "cp", f"{container.name}:/{top}", "-"]
        with (
            subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as cp,
            suppress(tarfile.ReadError),  # it is gone, and nothing was written
            tarfile.open(fileobj=cp.stdout, mode="r|") as archive,
        ):
            yield from ((m.name, m, archive) for m in archive if m.name in wanted or is_within(m.name, folders))
