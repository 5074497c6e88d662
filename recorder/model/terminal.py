"""What happened on a terminal."""

from typing import Literal, NamedTuple

# asciicast's codes: output, input, resize (data is b"COLSxROWS") and marker.
EventKind = Literal["o", "i", "r", "m"]


class Event(NamedTuple):
    at_s: float
    kind: EventKind
    data: bytes
