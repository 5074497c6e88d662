"""A session's model traffic, with repeated history stored once.

Every request repeats most of an earlier one, so it is kept as spans: of earlier requests, and of its own row's `data`.
That holds what was new in the request, then the whole response. Requests are cut only between whole JSON values, so a
secret is never parted from its name or cut in two, and masking `data` in place leaves every offset true.
"""

import hashlib
import json
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from pydantic import NonNegativeInt

from recorder.model.errors import RecorderError
from recorder.model.tape import Exchange
from recorder.store.blobs import compress, decompress
from recorder.store.database import Store

MAX_REQUEST_BYTES = 256 * 2**20
_COLUMNS = ("n", "started_s", "first_token_s", "duration_s", "status")
_SHORTEST_SHARED = 48  # a shorter piece costs less than a span of its own
_NAME = re.compile(r'\s*[{,]\s*"(?:[^"\\]|\\.)*"\s*:\s*')
_NEXT_ITEM = re.compile(r"\s*[\[,]\s*(?=[^\s\]])")
_LIST_END = re.compile(r"\s*\]")
_value_at = json.JSONDecoder(strict=False).raw_decode


class Span(NamedTuple):
    source: NonNegativeInt  # the number of an earlier request, or 0 for the row's own data
    start: NonNegativeInt
    end: NonNegativeInt


class _Stored(Exchange):
    request: list[Span]
    response_at: NonNegativeInt


class TapeWriter:
    """Writes one session's tape from its start, in one thread."""

    def __init__(self, store: Store, session_id: str) -> None:
        self.written = 0
        self._store, self._session_id = store, session_id
        self._latest: dict[bytes, Span] = {}  # where each piece last lay, so that neighbours stay neighbours

    def add(self, exchange: Exchange, request: bytes, response: bytes) -> None:
        n, new = self.written + 1, bytearray()
        spans: list[Span] = []
        placed: dict[bytes, Span] = {}
        for start, end in pairwise([0, *_piece_ends(request), len(request)]):
            digest = hashlib.sha256(request[start:end]).digest()
            span = self._latest.get(digest)
            if not (span and (end - start >= _SHORTEST_SHARED or _continues(spans, span))):
                span = Span(0, len(new), len(new) + end - start)
                new += request[start:end]
            spans.append(span._replace(start=spans.pop().start) if _continues(spans, span) else span)
            placed[digest] = Span(n, start, end)
        detail = exchange.model_dump(exclude=set(_COLUMNS), exclude_defaults=True)
        detail |= {"request": spans, "response_at": len(new)}
        row = [n, *(getattr(exchange, column) for column in _COLUMNS[1:]), json.dumps(detail, separators=(",", ":"))]
        data = compress(bytes(new) + response)
        with self._store.writing() as db:
            db.execute("INSERT INTO tape VALUES (?, ?, ?, ?, ?, ?, ?, ?)", [self._session_id, *row, data])
        self.written = n
        self._latest |= placed


def _continues(spans: list[Span], span: Span) -> bool:
    return bool(spans) and (spans[-1].source, spans[-1].end) == (span.source, span.start)


def _piece_ends(request: bytes) -> Iterator[int]:
    """After each member of a JSON object, and after each item of the members that are lists."""
    text, at = request.decode("latin-1"), 0  # a character for each byte
    try:
        while name := _NAME.match(text, at):
            at = name.end()
            if text.startswith("[", at) and _NEXT_ITEM.match(text, at):
                while item := _NEXT_ITEM.match(text, at):
                    yield (at := _value_at(text, item.end())[1])
                at = closing.end() if (closing := _LIST_END.match(text, at)) else at
            else:
                yield (at := _value_at(text, at)[1])
    except ValueError, RecursionError:  # the rest is one piece
        return


class Tape:
    """A session's tape as it is now. Bodies are read when asked for."""

    def __init__(self, store: Store, session_id: str) -> None:
        self._store, self._session_id = store, session_id
        rows = store.db.execute(f"SELECT detail, {', '.join(_COLUMNS)} FROM tape WHERE session_id = ?", (session_id,))
        self._stored = {
            columns[0]: _Stored.model_validate({**json.loads(detail), **dict(zip(_COLUMNS, columns, strict=True))})
            for detail, *columns in rows.fetchall()
        }
        self._data: dict[int, bytes] = {}
        self.exchanges: list[Exchange] = sorted(self._stored.values(), key=lambda each: (each.started_s, each.n))

    def main_conversation(self) -> list[Exchange]:
        """The first that has tools: one before it asks for a title, and those after it are sub-agents'."""
        asked = [each.asked for each in self.exchanges if each.asked]
        first = next((each for each in asked if each.tools), asked[0] if asked else None)
        return [e for e in self.exchanges if first and e.asked and e.asked.conversation == first.conversation]

    def request_size(self, n: int) -> int:
        return sum(span.end - span.start for span in self._row(n).request)

    def request(self, n: int) -> bytes:
        parts = []
        wanted = [Span(n, 0, self.request_size(n))]
        owners = [n]
        while wanted:
            (source, start, end), owner = wanted.pop(), owners.pop()
            if source == 0:
                parts.append(self._row_data(owner)[start:end])
                continue
            inner = list(_within(self._stored[source].request, start, end))
            wanted += reversed(inner)
            owners += [source] * len(inner)
        return b"".join(parts)

    def response(self, n: int) -> bytes:
        at = self._row(n).response_at
        return self._read_data(n)[at:]

    def check(self) -> None:
        """Raises ValueError unless every span leads to bytes that are there."""
        sizes: dict[int, int] = {}
        for n, row in sorted(self._stored.items()):
            sizes[0] = row.response_at
            counts = [row.context, row.cached, row.output, *(figure for chunk in row.chunks for figure in chunk)]
            counts += [value for _, value in row.asked or () if isinstance(value, int)]
            if (
                n < 1
                or row.response_at > len(self._read_data(n))
                or not all(span.start <= span.end <= sizes.get(span.source, -1) for span in row.request)
                or self.request_size(n) > MAX_REQUEST_BYTES
                or not all(0 <= (count or 0) < 2**40 for count in counts)
            ):
                raise ValueError(f"request {n} of the tape is damaged")
            sizes[n] = self.request_size(n)

    def _row(self, n: int) -> _Stored:
        if n not in self._stored:
            short_id = self._session_id[:8]
            raise RecorderError(
                f"The tape has no request {n}; its last is {len(self._stored)}. See: recorder show {short_id}"
                if self._stored
                else f"Session {short_id} has no tape. Make one with run --tape or record --tape."
            )
        return self._stored[n]

    def _row_data(self, n: int) -> bytes:
        if n not in self._data:
            self._data[n] = self._read_data(n)[: self._stored[n].response_at]
        return self._data[n]

    def _read_data(self, n: int) -> bytes:
        query = "SELECT data FROM tape WHERE session_id = ? AND n = ?"
        return decompress(self._store.db.execute(query, (self._session_id, n)).fetchall()[0][0])


def _within(spans: list[Span], start: int, end: int) -> Iterator[Span]:
    """The parts of the spans that make up these bytes of their request."""
    at = 0
    for span in spans:
        length = span.end - span.start
        if max(start, at) < min(end, at + length):
            yield Span(span.source, span.start + max(start - at, 0), span.start + min(end - at, length))
        at += length


def check_tape(store: Store, session_id: str) -> None:
    """For a stranger's tape. Raises ValueError."""
    try:
        Tape(store, session_id).check()
    except TypeError as error:  # details that are no JSON object
        raise ValueError("the tape is damaged") from error
