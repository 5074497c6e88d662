"""Long data is read in overlapping windows at fixed offsets, so that how it arrived makes no difference."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from recorder.model.terminal import Event

WINDOW = 1 << 19
OVERLAP = 1 << 15  # holds a private key, or a token with colour codes around each character


def windows(data: bytes) -> Iterable[tuple[int, bytes]]:
    """(offset, window). Only the last is not full."""
    if len(data) < WINDOW + OVERLAP:
        return [(0, data)]
    return ((at, data[at : at + WINDOW + OVERLAP]) for at in range(0, len(data) - OVERLAP + 1, WINDOW))


def is_own(start: int, offset: int, window: bytes) -> bool:
    """Whether what starts here is counted by this window, and not by a neighbour that also sees it."""
    is_last = len(window) < WINDOW + OVERLAP
    return (offset == 0 or start >= OVERLAP // 2) and (is_last or start < WINDOW + OVERLAP // 2)


def event_windows(events: Iterable[Event]) -> Iterator[tuple[str, int, bytes]]:
    """(kind, offset, window), where the events of each kind are one stream."""
    held: dict[str, bytearray] = defaultdict(bytearray)
    offsets: dict[str, int] = defaultdict(int)
    for _, kind, data in events:
        if kind == "r":
            continue
        stream = held[kind]
        stream += data
        while len(stream) >= WINDOW + OVERLAP:
            yield kind, offsets[kind], bytes(stream[: WINDOW + OVERLAP])
            del stream[:WINDOW]
            offsets[kind] += WINDOW
    for name, stream in held.items():
        yield name, offsets[name], bytes(stream)
