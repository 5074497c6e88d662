"""Changes as a patch that `git apply` takes, binary files, links and modes included."""

import base64
import hashlib
import os
import zlib
from collections.abc import Iterable, Iterator

from recorder.model.files import Entry
from recorder.store import Store
from recorder.store.blobs import read_blob
from recorder.workspace.diff import MAX_TEXT_BYTES, FileDiff
from recorder.workspace.history import NetChange


def git_patch(store: Store, changes: Iterable[NetChange]) -> Iterator[bytes]:
    """One piece for each file. Removals come first, since a file may give way to a folder of the same name."""
    parts = []
    for path, before, after in changes:
        if before and after and before.is_link != after.is_link:
            parts += [NetChange(path, before, None), NetChange(path, None, after)]
        elif not (before and after) or (before.blob, _git_mode(before)) != (after.blob, _git_mode(after)):
            parts.append(NetChange(path, before, after))
    for part in sorted(parts, key=lambda part: part.after is not None):
        yield b"".join(_file_patch(store, part))


def _file_patch(store: Store, change: NetChange) -> Iterator[bytes]:
    path, before, after = change
    old, new = (read_blob(store, entry.blob) if entry else b"" for entry in (before, after))
    old_name, new_name = _quoted(f"a/{path}"), _quoted(f"b/{path}")
    old_mode, new_mode = _git_mode(before), _git_mode(after)
    yield b"diff --git %s %s\n" % (old_name, new_name)
    if not before:
        yield b"new file mode %o\n" % new_mode
    elif not after:
        yield b"deleted file mode %o\n" % old_mode
    elif old_mode != new_mode:
        yield b"old mode %o\nnew mode %o\n" % (old_mode, new_mode)
    if before and after and old == new:
        return
    same_mode = b" %o" % old_mode if old_mode == new_mode else b""
    yield b"index %s..%s%s\n" % (_git_id(old, before), _git_id(new, after), same_mode)
    diff = FileDiff(path, "modified", old, new, unread=max(len(old), len(new)) > MAX_TEXT_BYTES)
    if diff.binary:
        yield b"GIT binary patch\n" + _literal(new) + _literal(old)
    elif diff.hunks:
        yield b"--- %s\n+++ %s\n" % (old_name if before else b"/dev/null", new_name if after else b"/dev/null")
        for hunk in diff.hunks:
            yield hunk.header.encode() + b"\n"
            for line in hunk.lines:
                ending = b"" if line.data.endswith(b"\n") else b"\n\\ No newline at end of file\n"
                yield line.sign.encode() + line.data + ending


def _git_mode(entry: Entry | None) -> int:
    if entry is None:
        return 0
    return 0o120000 if entry.is_link else 0o100755 if entry.mode & 0o100 else 0o100644


def _git_id(content: bytes, entry: Entry | None) -> bytes:
    return hashlib.sha1(b"blob %d\0%s" % (len(content), content)).hexdigest().encode() if entry else b"0" * 40


def _quoted(path: str) -> bytes:
    name = os.fsencode(path)
    escaped = b"".join(bytes([byte]) if 32 <= byte < 127 and byte not in b'"\\' else b"\\%03o" % byte for byte in name)
    return name if escaped == name and b" " not in name else b'"%s"' % escaped


def _literal(content: bytes) -> bytes:
    packed, lines = zlib.compress(content), [b"literal %d" % len(content)]
    for start in range(0, len(packed), 52):
        chunk = packed[start : start + 52]
        length = ord("A") + len(chunk) - 1 if len(chunk) <= 26 else ord("a") + len(chunk) - 27
        lines.append(bytes([length]) + base64.b85encode(chunk, pad=True))
    return b"\n".join(lines) + b"\n\n"
