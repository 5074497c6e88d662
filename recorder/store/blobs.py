"""Content stored once under its SHA-256, compressed with zstd."""

import hashlib
import threading
from collections.abc import Iterable
from typing import NamedTuple

import zstandard

from recorder.model.errors import RecorderError
from recorder.store.database import Store

MAX_BLOB_BYTES = 900_000_000  # SQLite holds at most 1 GB in one value

_per_thread = threading.local()  # a zstd context serves one thread, and is slow to make


class PackedBlob(NamedTuple):
    hash: str
    size: int
    data: bytes


def compress(data: bytes) -> bytes:
    if not hasattr(_per_thread, "compressor"):
        _per_thread.compressor = zstandard.ZstdCompressor(level=3)
    compressed: bytes = _per_thread.compressor.compress(data)
    return compressed


def decompress(data: bytes) -> bytes:
    if not hasattr(_per_thread, "decompressor"):
        _per_thread.decompressor = zstandard.ZstdDecompressor()
    plain: bytes = _per_thread.decompressor.decompress(data)
    return plain


def blob_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def has_blob(store: Store, hash: str) -> bool:
    return store.db.execute("SELECT 1 FROM blobs WHERE hash = ?", (hash,)).fetchone() is not None


def write_blob(store: Store, content: bytes) -> str:
    hash = blob_hash(content)
    if not has_blob(store, hash):
        write_packed(store, [PackedBlob(hash, len(content), compress(content))])
    return hash


def write_packed(store: Store, blobs: Iterable[PackedBlob]) -> None:
    with store.writing() as db:
        db.executemany("INSERT OR IGNORE INTO blobs VALUES (?, ?, ?)", blobs)


def read_packed(store: Store, hash: str) -> PackedBlob:
    row = store.db.execute("SELECT hash, size, data FROM blobs WHERE hash = ?", (hash,)).fetchone()
    if row is None:
        raise RecorderError(
            f"The content {hash[:12]} is not in this store. If the session was imported, ask for --with-workspace."
        )
    return PackedBlob(*row)


def read_blob(store: Store, hash: str) -> bytes:
    return decompress(read_packed(store, hash).data)


def blob_size(store: Store, hash: str) -> int | None:
    """None if the store does not hold it."""
    row = store.db.execute("SELECT size FROM blobs WHERE hash = ?", (hash,)).fetchone()
    return row[0] if row else None


def note_secret_spans(store: Store, hash: str, spans: Iterable[tuple[int, int]]) -> None:
    with store.writing() as db:
        db.executemany("INSERT OR IGNORE INTO secret_spans VALUES (?, ?, ?)", ((hash, *span) for span in spans))


def secret_spans(store: Store, hash: str) -> list[tuple[int, int]]:
    """The (start, end) of each credential value that was known to lie in this blob when it was recorded."""
    return store.db.execute("SELECT start, end FROM secret_spans WHERE blob = ? ORDER BY start", (hash,)).fetchall()
