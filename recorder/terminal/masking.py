"""Mask known credential values in a terminal stream before it is stored, however it is split or coloured."""

import re
from collections.abc import Sequence
from itertools import accumulate

from recorder.model.terminal import Event

_UNSEEN = re.compile(rb"\x1b\[[0-9;:]{0,40}m|\r|\x1b(?:\[[0-9;:]{0,40})?\Z")
_UNSEEN_BYTES = b"\x1b[0123456789;:m\r"
_BYTES_PER_CHARACTER = 100  # room for the colour codes around each one


class StreamMasker:
    """Holds back the end of the stream for as long as it could be the start of a value."""

    def __init__(self, values: Sequence[bytes]) -> None:
        self._values = [value.replace(b"\r", b"") for value in values]
        self._skeletons = [value.translate(None, _UNSEEN_BYTES) for value in self._values]
        self._held: list[Event] = []

    def feed(self, events: list[Event], *, last: bool = False) -> list[Event]:
        """The events that are safe to store now. They are all of one kind."""
        if not self._values:
            return events
        events = self._held + events
        data = b"".join(event.data for event in events)
        # Far quicker than removing colour codes properly, and nearly always shows that there is nothing to do.
        skeleton = data.translate(None, _UNSEEN_BYTES)
        if any(part in skeleton for part in self._skeletons):
            data = self._masked(data)
            ends = accumulate(len(event.data) for event in events)
            events = [e._replace(data=data[end - len(e.data) : end]) for e, end in zip(events, ends, strict=True)]
        ready, self._held = _split_off(events, 0 if last else self._undecided(data))
        return ready

    def _masked(self, data: bytes) -> bytes:
        visible = _UNSEEN.sub(b"", data)
        spans = [found.span() for value in self._values for found in re.finditer(re.escape(value), visible)]
        if not spans:
            return data
        offsets, masked = _visible_offsets(data), bytearray(data)
        for start, end in spans:
            for offset in offsets[start:end]:
                masked[offset] = ord("*")
        return bytes(masked)

    def _undecided(self, data: bytes) -> int:
        """How many bytes at the end could be the start of a value."""
        tail = data[-_BYTES_PER_CHARACTER * max(map(len, self._values)) :]
        visible = _UNSEEN.sub(b"", tail)
        longest = max(
            (n for value in self._values for n in range(1, len(value)) if visible.endswith(value[:n])), default=0
        )
        return len(tail) - _visible_offsets(tail)[-longest] if longest else 0


def _visible_offsets(data: bytes) -> list[int]:
    offsets: list[int] = []
    start = 0
    for unseen in _UNSEEN.finditer(data):
        offsets += range(start, unseen.start())
        start = unseen.end()
    return [*offsets, *range(start, len(data))]


def _split_off(events: list[Event], size: int) -> tuple[list[Event], list[Event]]:
    """The events without their last `size` bytes, and those bytes."""
    tail: list[Event] = []
    while size:
        event = events.pop()
        if len(event.data) > size:
            events.append(event._replace(data=event.data[:-size]))
            event = event._replace(data=event.data[-size:])
        tail.insert(0, event)
        size -= len(event.data)
    return events, tail
