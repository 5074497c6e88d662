"""Find many known secrets at once, in time that does not grow with their number."""

import base64
import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, count
from operator import ne
from typing import NamedTuple
from urllib.parse import quote_from_bytes, unquote_to_bytes

from recorder.sharing.secrets.secret import HOME_PATH, NAMED_TEXT, Secret
from recorder.sharing.secrets.shapes import is_wordy
from recorder.sharing.secrets.views import joined, squeezed, squeezed_offsets, strands

SHORTEST_FRAGMENT = 16  # of a long random secret, such as a cut line or a half-drawn screen shows
_FEW = 6  # so many needles are quicker to look for one by one
_IN_NAME = re.compile(rb"[\w-]")


class Hit(NamedTuple):
    secret: Secret
    offsets: Sequence[int]  # of its bytes, which escape codes and line breaks may lie between


class _Needle(NamedTuple):
    text: bytes
    secret: Secret
    skip: int = 0  # so many bytes at its start are context
    in_part: bool = False  # a fragment counts too


_Match = tuple[_Needle, int, int]


class Search:
    def __init__(self, secrets: Iterable[Secret]) -> None:
        needles = {needle.text: needle for secret in secrets for needle in _needles(secret) if needle.text}.values()
        self._one_by_one = [needle for needle in needles if len(needle.text) < 7]
        self._indexes: list[_WordIndex] = []
        self._add([needle for needle in needles if 7 <= len(needle.text) < 15], width=4)
        self._add([needle for needle in needles if len(needle.text) >= 15], width=8)

    def _add(self, needles: list[_Needle], width: int) -> None:
        if len(needles) > _FEW or any(needle.in_part for needle in needles):
            self._indexes.append(_WordIndex(needles, width))
        else:
            self._one_by_one += needles

    def hits(self, data: bytes) -> list[Hit]:
        hits = list(self._direct_hits(data))
        for strand in strands(data):
            if streamed := list(self._direct_hits(joined(data, strand))):
                offsets = [offset for span in strand for offset in range(*span)]
                hits += (Hit(secret, [offsets[n] for n in found]) for secret, found in streamed)
        return hits

    def _direct_hits(self, data: bytes) -> Iterator[Hit]:
        text, hides_something = squeezed(data)
        hits = []
        if matches := list(self._matches(text)):
            offsets = squeezed_offsets(data)
            hits += [Hit(needle.secret, offsets[start:end]) for needle, start, end in matches]
        if hides_something:  # a secret may lie inside an escape code, such as a link
            hits += [Hit(needle.secret, range(start, end)) for needle, start, end in self._matches(data)]
        return (hit for hit in hits if _stands_alone(hit, data))

    def _matches(self, text: bytes) -> Iterator[_Match]:
        for needle in self._one_by_one:
            start = text.find(needle.text)
            while start >= 0:
                yield needle, start + needle.skip, start + len(needle.text)
                start = text.find(needle.text, start + 1)
        for index in self._indexes:
            yield from index.matches(text)


class _WordIndex:
    """Reads the text as machine words. Wherever a needle of twice their width lies, it covers one of them whole."""

    def __init__(self, needles: Iterable[_Needle], width: int) -> None:
        self._width = width
        self._places: dict[int, list[tuple[_Needle, int]]] = defaultdict(list)
        for needle in needles:
            last = len(needle.text) - self._width
            for at in range(0 if needle.in_part else last - self._width + 1, last + 1):
                places = self._places[int.from_bytes(needle.text[at : at + self._width], sys.byteorder)]
                if len(places) < 4 or at > last - self._width:  # keys of one kind all begin alike
                    places.append((needle, at))

    def matches(self, text: bytes) -> Iterator[_Match]:
        whole = memoryview(text)[: len(text) - len(text) % self._width]
        words = whole.cast("Q") if self._width == 8 else whole.cast("I")
        if self._places.keys().isdisjoint(words):
            return
        reached: dict[tuple[bytes, int], int] = {}
        for n in compress(count(), map(self._places.__contains__, words)):
            position = n * self._width
            for needle, at in self._places[words[n]]:
                start = position - at
                if reached.get((needle.text, start), 0) > position:
                    continue
                if start >= 0 and text.startswith(needle.text, start):
                    span = start + needle.skip, start + len(needle.text)
                elif needle.in_part:
                    before = _shared(needle.text[:at][::-1], text[max(start, 0) : position][::-1])
                    span = (
                        position - before,
                        position + _shared(needle.text[at:], text[position : start + len(needle.text)]),
                    )
                    if span[1] - span[0] < SHORTEST_FRAGMENT or is_wordy(text[span[0] : span[1]]):
                        continue
                else:
                    continue
                reached[needle.text, start] = span[1]
                yield needle, *span


def _shared(first: bytes, second: bytes) -> int:
    return next(compress(count(), map(ne, first, second)), min(len(first), len(second)))


def _needles(secret: Secret) -> Iterator[_Needle]:
    """The ways in which it may be written, each as `squeezed` leaves it."""
    kind, value, context = secret
    lead = squeezed(context)[0]
    text = value.decode(errors="replace")
    spellings = {value, json.dumps(text)[1:-1].encode(), quote_from_bytes(value, "").encode(), unquote_to_bytes(value)}
    if kind == NAMED_TEXT:
        spellings |= {text.lower().encode(), text.upper().encode(), text.title().encode()}
    if kind == HOME_PATH and value.count(b"/") > 1:  # as CLIs name a project's folder
        spellings.add(value.replace(b"/", b"-"))
    is_random = len(value) >= 24 and kind not in (HOME_PATH, NAMED_TEXT) and not re.search(rb"\s|://", value)
    for spelling in spellings:
        yield _Needle(lead + squeezed(spelling)[0], secret, len(lead), in_part=is_random and spelling == value)
    if len(value) >= 12 and not context and kind != HOME_PATH:
        for shift in range(3):  # the characters at each end also depend on the neighbouring bytes
            encoded = base64.b64encode(bytes(shift) + value)
            yield _Needle(encoded[(0, 2, 3)[shift] : (shift + len(value)) * 4 // 3], secret)


def _stands_alone(hit: Hit, data: bytes) -> bool:
    """Not a short value pieced together from two words, nor a longer name that begins like the home path."""
    secret, offsets = hit
    if not offsets:
        return False
    start, end = offsets[0], offsets[-1] + 1
    if len(offsets) < 12 and b" " in data[start:end] and b" " not in secret.value and b"\n" not in data[start:end]:
        return False
    if secret.kind != HOME_PATH or data[start : start + 1] != b"/":
        return True
    before = squeezed(data[max(0, start - 24) : start].replace(b" ", b"=").replace(b"\n", b"=").replace(b"\\n", b"="))[
        0
    ]
    is_inner_folder = secret.value.count(b"/") == 1 and re.search(rb"[\w.<~})-]\Z", before)
    return not (is_inner_folder or _IN_NAME.match(data, end))
