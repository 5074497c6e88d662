"""Take the bytes of a secret out of a text or a terminal stream."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from recorder.model.terminal import Event
from recorder.sharing.secrets.search import Hit
from recorder.sharing.secrets.secret import HOME_PATH

REDACTED = b"[REDACTED]"


class Cut(NamedTuple):
    """Bytes to remove. They become asterisks where the length must hold, and else the label, if there is one."""

    start: int
    end: int
    label: bytes | None = None
    keep: int = 0  # where they become asterisks, so many at the start stay


def masked_events(events: Iterable[Event], cuts: dict[str, list[Cut]]) -> Iterator[Event]:
    """With asterisks for the cut bytes, so that times, escape codes and the screen's layout stay."""
    waiting = {kind: found[::-1] for kind, found in cuts.items()}
    offsets: dict[str, int] = defaultdict(int)
    for event in events:
        start = offsets[event.kind]
        end = offsets[event.kind] = start + len(event.data)
        ahead, here = waiting.get(event.kind, []), []
        while ahead and ahead[-1].start < end:
            here.append(ahead.pop())
        if here:
            ahead += (cut for cut in here if cut.end > end)
            spans = (Cut(max(cut.start + cut.keep - start, 0), min(cut.end, end) - start) for cut in here)
            event = event._replace(data=without(event.data, spans, keep_length=True))
        yield event


def cuts_of(hit: Hit, data: bytes) -> Iterator[Cut]:
    (kind, value, _), offsets = hit
    start, end = offsets[0], offsets[-1] + 1
    keep = value.rindex(b"/") + 1 if kind == HOME_PATH else 0  # only the user's name gives anything away
    if kind == HOME_PATH and data[start:end] == value:
        yield Cut(start, end, b"~", keep)
    elif kind != HOME_PATH and (
        end - start == len(offsets) or (data[start:end].lower() == value.lower() and b"\n" not in value)
    ):
        yield Cut(_with_backslashes(data, start), end, REDACTED)
    else:
        yield from (Cut(_with_backslashes(data, offset), offset + 1) for offset in offsets[keep:])


def _with_backslashes(data: bytes, start: int) -> int:
    """An escaped character goes together with its backslash, so that JSON stays valid."""
    while start and data[start - 1] == ord("\\") and data[start - 2 : start] != b"\x1b\\":
        start -= 1
    return start


def without(data: bytes, cuts: Iterable[Cut], *, keep_length: bool) -> bytes:
    parts: list[bytes] = []
    reached = 0
    for start, end, label, keep in sorted(cuts, key=lambda cut: (cut.start, -cut.end)):
        if keep_length or not label:
            start, label = start + keep, None
        if end > max(start, reached):
            parts += (data[reached:start], label if label and start >= reached else b"*" * (end - max(start, reached)))
            reached = end
    return b"".join([*parts, data[reached:]])
