"""A terminal's events, in compressed blocks."""

import struct
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, cast

import zstandard

from recorder.model.terminal import Event, EventKind
from recorder.store.blobs import decompress
from recorder.store.database import Store

BLOCK_BYTES = 1 << 20
_HEADER = struct.Struct("<dcI")  # time, kind, length of the data that follows


class _Block(NamedTuple):
    started_s: float
    ended_s: float
    size: int
    data: bytes


def _pack(events: Sequence[Event], level: int) -> _Block:
    parts: list[bytes] = []
    for at_s, kind, data in events:
        parts += (_HEADER.pack(at_s, kind.encode(), len(data)), data)
    plain = b"".join(parts)
    return _Block(events[0].at_s, events[-1].at_s, len(plain), zstandard.compress(plain, level))


def _unpack(data: bytes) -> Iterator[Event]:
    plain, offset = decompress(data), 0
    while offset < len(plain):
        at_s, kind, length = _HEADER.unpack_from(plain, offset)
        offset += _HEADER.size + length
        yield Event(at_s, cast(EventKind, kind.decode()), plain[offset - length : offset])


def append_events(store: Store, session_id: str, events: Iterable[Event]) -> None:
    block: list[Event] = []
    size = 0
    for event in events:
        block.append(event)
        size += len(event.data) + _HEADER.size
        if size >= BLOCK_BYTES:
            _append_block(store, session_id, block)
            block, size = [], 0
    if block:
        _append_block(store, session_id, block)


def _append_block(store: Store, session_id: str, events: Sequence[Event]) -> None:
    # Full blocks come from a flood of output, which must not have to wait for the compressor.
    block = _pack(events, level=-1 if sum(len(event.data) for event in events) > BLOCK_BYTES // 2 else 1)
    with store.writing() as db:
        db.execute(
            "INSERT INTO terminal SELECT ?1, coalesce(max(block), 0) + 1, ?2, ?3, ?4, ?5"
            " FROM terminal WHERE session_id = ?1",
            (session_id, *block),
        )


def read_events(store: Store, session_id: str) -> Iterator[Event]:
    """In order, holding one block in memory at a time."""
    for (data,) in store.db.execute("SELECT data FROM terminal WHERE session_id = ? ORDER BY block", (session_id,)):
        yield from _unpack(data)


def last_output(store: Store, session_id: str, size: int, since_s: float = 0, until_s: float = 1e18) -> bytes:
    """The last `size` bytes printed between two times."""
    tail = b""
    for (data,) in store.db.execute(
        "SELECT data FROM terminal WHERE session_id = ? AND ended_s >= ? AND started_s <= ? ORDER BY block DESC",
        (session_id, since_s, until_s),
    ):
        tail = b"".join(e.data for e in _unpack(data) if e.kind == "o" and since_s <= e.at_s <= until_s) + tail
        if len(tail) >= size:
            break
    return tail[-size:]


def terminal_extent(store: Store, session_id: str) -> tuple[int, float]:
    """Roughly how many bytes were recorded, and the time of the last."""
    size, ended_s = store.db.execute(
        "SELECT coalesce(sum(size), 0), coalesce(max(ended_s), 0) FROM terminal WHERE session_id = ?", (session_id,)
    ).fetchone()
    return size, ended_s


def repack_terminal(store: Store, session_id: str) -> None:
    """Join the small blocks written while recording: a screen that redraws compresses many times better in large ones."""
    runs: list[list[int]] = [[]]
    total = 0
    query = "SELECT block, size FROM terminal WHERE session_id = ? ORDER BY block"
    for block, size in store.db.execute(query, (session_id,)).fetchall():
        if total + size > BLOCK_BYTES or size > BLOCK_BYTES // 4:
            runs.append([])
            total = 0
        if size <= BLOCK_BYTES // 4:
            runs[-1].append(block)
            total += size
    for run in runs:
        if len(run) > 1:
            _join_blocks(store, session_id, run[0], run[-1])


def _join_blocks(store: Store, session_id: str, first: int, last: int) -> None:
    span = "FROM terminal WHERE session_id = ? AND block BETWEEN ? AND ?"
    with store.writing() as db:
        rows = db.execute(f"SELECT data {span} ORDER BY block", (session_id, first, last)).fetchall()
        joined = _pack([event for (data,) in rows for event in _unpack(data)], level=6)
        db.execute(f"DELETE {span}", (session_id, first, last))
        db.execute("INSERT INTO terminal VALUES (?, ?, ?, ?, ?, ?)", (session_id, first, *joined))
