"""Terminal bytes as text, and making sure that what an agent printed can only draw."""

import codecs
import re
from collections.abc import Iterable, Iterator

from recorder.model.terminal import Event

_STRING = r"(?:\x1b[\]PX^_]|[\x90\x98\x9d-\x9f])[^\x07\x1b\x9c]*(?:\x07|\x1b\\|\x9c)?"
_SEQUENCE = re.compile(rf"{_STRING}|(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]?|\x1b[ -/]*[0-~]?|[\x00-\x07\x0e-\x1f\x7f-\x9f]")
_UNFINISHED = re.compile(r"(?:\x1b[\]PX^_][^\x07\x1b\x9c]*\x1b?|(?:\x1b\[|\x9b)[0-?]*[ -/]*|\x1b[ -/]*)\Z")
# Cursor movement, erasing, scrolling, colours, character sets and the modes that only change what is shown.
_DRAWS = re.compile(
    r"\x1b\[[0-9;:]*[@A-MPSTXZ`abdefghlmrsu]|\x1b\[\d* q|\x1b\[\?(?:(?:6|7|12|25|47|1047|1048|1049|2026);?)+[hl]"
    r"|\x1b[78DEHMc]|\x1b[()][0AB]|[\x0e\x0f]"
)
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_LONGEST_HELD = 1 << 16


def plain_text(text: str | bytes) -> str:
    """Without escape codes or control characters, and safe to store or print. Newlines and tabs stay."""
    data = text if isinstance(text, bytes) else text.encode(errors="replace")
    return _CONTROLS.sub("", _SEQUENCE.sub("", data.decode(errors="replace")))


def decoded(events: Iterable[Event]) -> Iterator[tuple[float, str, str]]:
    """(time, kind, text), with characters that were split between reads joined again."""
    decoders = {kind: codecs.getincrementaldecoder("utf-8")("replace") for kind in "oirm"}
    at_s = 0.0
    for at_s, kind, data in events:
        if (text := decoders[kind].decode(data)) or kind == "m":  # a marker needs no label
            yield at_s, kind, text
    if rest := decoders["o"].decode(b"", final=True):
        yield at_s, "o", rest


class DrawingFilter:
    """Passes on only the escape codes that draw: none that asks the terminal a question or writes the clipboard."""

    def __init__(self) -> None:
        self._held = ""

    def feed(self, text: str) -> str:
        text, self._held = self._held + text, ""
        if unfinished := _UNFINISHED.search(text):
            text, self._held = text[: unfinished.start()], unfinished.group()
            if len(self._held) > _LONGEST_HELD:  # it will be dropped, so only its ends matter
                self._held = self._held[:2] + self._held[-1]
        return _SEQUENCE.sub(lambda found: found.group() if _DRAWS.fullmatch(found.group()) else "", text)
