"""Append a terminal's events to the store from a thread, so that the program never waits for the disk."""

import sqlite3
import threading
import time
from collections.abc import Sequence
from typing import Self

from recorder.model.errors import RecorderError
from recorder.model.terminal import Event, EventKind
from recorder.store import Store
from recorder.store.terminal import BLOCK_BYTES, append_events, repack_terminal
from recorder.terminal.masking import StreamMasker

FLUSH_EVERY_S = 0.2  # about the most that a kill can lose
MERGE_WITHIN_S = 0.002
MAX_WAITING_BYTES = 4 * BLOCK_BYTES
MAX_OUTPUT_BYTES = 4_000_000_000


class TerminalRecording:
    """If the store fails, the program carries on unrecorded and `problem` says why."""

    def __init__(self, store: Store, session_id: str, secrets: Sequence[bytes] = ()) -> None:
        self.started_at = time.time()
        self.problem: str | None = None
        self._zero = time.monotonic()
        self._store, self._session_id = store, session_id
        self._maskers: dict[EventKind, StreamMasker] = {"o": StreamMasker(secrets), "i": StreamMasker(secrets)}
        self._waiting: list[tuple[float, EventKind, bytes]] = []
        self._waiting_bytes = self._stored_bytes = 0
        self._swap, self._flushing = threading.Lock(), threading.Lock()
        self._wake = threading.Event()
        self._open = True
        self._writer = threading.Thread(target=self._keep_flushing, daemon=True)

    def now(self) -> float:
        return time.monotonic() - self._zero

    def add(self, kind: EventKind, data: bytes) -> None:
        with self._swap:
            self._waiting.append((time.monotonic() - self._zero, kind, data))
            self._waiting_bytes += len(data)
        if self._waiting_bytes >= BLOCK_BYTES:
            if self._waiting_bytes >= MAX_WAITING_BYTES:
                self.flush()
            elif not self._wake.is_set():
                self._wake.set()

    def flush(self, *, last: bool = False) -> None:
        """With `last`, the program has ended and nothing is held back."""
        with self._flushing:
            with self._swap:
                reads, self._waiting = self._waiting, []
                self._stored_bytes, self._waiting_bytes = self._stored_bytes + self._waiting_bytes, 0
                self._wake.clear()
            if self.problem or not (reads or last):
                return
            try:
                append_events(self._store, self._session_id, self._masked(_merged(reads), last))
            except (RecorderError, sqlite3.Error) as error:
                self.problem = f"The terminal recording ends early. {error}"
            if self._stored_bytes > MAX_OUTPUT_BYTES:
                self.problem = f"The terminal recording ends at its limit of {MAX_OUTPUT_BYTES // 10**9} GB."

    def _masked(self, events: list[Event], last: bool) -> list[Event]:
        ready = [event for event in events if event.kind not in self._maskers]
        for kind, masker in self._maskers.items():
            ready += masker.feed([event for event in events if event.kind == kind], last=last)
        return sorted(ready, key=lambda event: event.at_s)

    def _keep_flushing(self) -> None:
        while self._open:
            self._wake.wait(FLUSH_EVERY_S)
            self.flush()

    def __enter__(self) -> Self:
        self._writer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._open = False
        self._wake.set()
        self._writer.join()
        self.flush(last=True)
        if not self.problem:
            repack_terminal(self._store, self._session_id)


def _merged(reads: list[tuple[float, EventKind, bytes]]) -> list[Event]:
    """A pty hands over 4 KB at most; reads in quick succession were one write."""
    groups: list[tuple[float, EventKind, list[bytes]]] = []
    until = -1.0
    for at_s, kind, data in reads:
        if at_s < until and kind == groups[-1][1] == "o":
            groups[-1][2].append(data)
        else:
            groups.append((at_s, kind, [data]))
            until = at_s + MERGE_WITHIN_S
    return [Event(round(at_s, 6), kind, b"".join(parts)) for at_s, kind, parts in groups]
