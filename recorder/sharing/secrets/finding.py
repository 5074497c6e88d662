"""Find the values that look secret in window after window; on every core, once there are many."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Executor, Future

from recorder.sharing.secrets.assignments import assigned_secrets
from recorder.sharing.secrets.contexts import secrets_in_context
from recorder.sharing.secrets.secret import Secret
from recorder.sharing.secrets.shapes import shaped_secrets
from recorder.sharing.secrets.views import readable, strands, texts_in_base64
from recorder.sharing.secrets.windows import OVERLAP, WINDOW
from recorder.traffic.fragments import joined
lazy from recorder.store.pool import quick_pool

ALONE_BYTES = 3_000_000  # less is read in the time that it takes to start workers
MOST_WAITING = 16


class Finder:
    def __init__(self) -> None:
        self._read_bytes = 0
        self._found: list[Secret] = []
        self._waiting: deque[Future[list[Secret]]] = deque()
        self._workers: Executor | None = None

    @property
    def has_read(self) -> bool:
        """Since the last `take`."""
        return self._read_bytes > 0

    def read(self, window: bytes) -> None:
        self._read_bytes += len(window)
        if self._read_bytes < ALONE_BYTES:
            self._found += _secrets_in(window)
            return
        self._workers = self._workers or quick_pool()
        self._waiting.append(self._workers.submit(_secrets_in, window))
        if len(self._waiting) > MOST_WAITING:
            self._found += self._waiting.popleft().result()

    def take(self) -> list[Secret]:
        """All that was found since the last time, in the order of the windows."""
        while self._waiting:
            self._found += self._waiting.popleft().result()
        if self._workers:
            self._workers.shutdown()
        found, self._found, self._workers, self._read_bytes = self._found, [], None, 0
        return found


def _secrets_in(window: bytes) -> list[Secret]:
    if len(window) == WINDOW + OVERLAP:  # its last line is cut, and the next window has it whole
        window = window[: max(window.rfind(b"\n", WINDOW + OVERLAP // 2), 0) or None]
    found: list[Secret] = []
    for view in (window, *(joined(window, strand) for strand in strands(window))):
        found += _in_text(text := readable(view))
        if decoded := b"\n;\n".join(texts_in_base64(text)):
            found += _in_text(readable(decoded))
    return list(dict.fromkeys(found))


def _in_text(text: bytes) -> Iterator[Secret]:
    lower = text.lower()
    yield from sorted(shaped_secrets(text))
    yield from secrets_in_context(text, lower)
    yield from assigned_secrets(text, lower)
