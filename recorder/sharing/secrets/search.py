"""Find many known secrets at once, in time that does not grow with their number."""

import base64
import json
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, count
from operator import ne
from typing import NamedTuple
from urllib.parse import quote_from_bytes, unquote_to_bytes

from recorder.sharing.secrets.secret import HOME_PATH, NAMED_TEXT, Secret
from recorder.sharing.secrets.shapes import is_wordy
from recorder.sharing.secrets.views import readable, squeezed, squeezed_offsets, strands
from recorder.traffic.fragments import joined

SHORTEST_FRAGMENT = 16  # of a long random secret, such as a cut line or a half-drawn screen shows
MOST_IN_PART = 2000  # secrets; those after them are found only whole
_FEW = 6  # so many needles are quicker to look for one by one
_SHORT = 100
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
        found = (needle for n, secret in enumerate(secrets) for needle in _needles(secret, in_part=n < MOST_IN_PART))
        needles = {needle.text: needle for needle in found if needle.text}.values()
        self._one_by_one = [needle for needle in needles if len(needle.text) < 7]
        self._may_follow_backslash = any(needle.text[:1] in b"nrt" for needle in needles)
        self._clean: set[bytes] = set()  # short texts, such as the names of tools and arguments, come again and again
        self._indexes: list[_WordIndex] = []
        self._add([needle for needle in needles if 7 <= len(needle.text) < 15], width=4)
        self._add([needle for needle in needles if len(needle.text) >= 15], width=8)

    def _add(self, needles: list[_Needle], width: int) -> None:
        if len(needles) > _FEW or any(needle.in_part for needle in needles):
            self._indexes.append(_WordIndex(needles, width))
        else:
            self._one_by_one += needles

    def hits(self, data: bytes) -> list[Hit]:
        if len(data) < _SHORT and data in self._clean:
            return []
        hits = list(self._direct_hits(data))
        for strand in strands(data):
            if streamed := list(self._direct_hits(joined(data, strand))):
                offsets = [offset for span in strand for offset in range(*span)]
                hits += (Hit(secret, [offsets[n] for n in found]) for secret, found in streamed)
        if len(data) < _SHORT and not hits and len(self._clean) < 10_000:
            self._clean.add(data)
        return hits

    def _direct_hits(self, data: bytes) -> Iterator[Hit]:
        hits = []
        if matches := list(self._matches(squeezed(data))):
            offsets = squeezed_offsets(data)
            hits += [Hit(needle.secret, offsets[start:end]) for needle, start, end in matches]
        # A secret may lie inside an escape code, such as a link, or seem to begin one, as in DOMAIN\token.
        if b"\x1b" in data or (self._may_follow_backslash and b"\\" in data):
            hits += [Hit(needle.secret, range(start, end)) for needle, start, end in self._matches(data)]
        return (hit for hit in hits if _stands_alone(hit, data))

    def _matches(self, text: bytes) -> Iterator[_Match]:
        for needle in self._one_by_one:
            start = text.find(needle.text)
            while start >= 0:
                yield needle, start + needle.skip, start + len(needle.text)
                start = text.find(needle.text, start + len(needle.text))
        for index in self._indexes:
            yield from index.matches(text)


class _WordIndex:
    """Reads the text as machine words. Wherever a needle of twice their width lies, it covers one of them whole."""

    def __init__(self, needles: Iterable[_Needle], width: int) -> None:
        self._width = width
        self._places: dict[int, list[tuple[_Needle, int, bool]]] = {}
        for needle in needles:
            last = len(needle.text) - self._width
            for at in range(0 if needle.in_part else last - self._width + 1, last + 1):
                word = needle.text[at : at + self._width]
                places = self._places.get(key := int.from_bytes(word, sys.byteorder), [])
                # Keys of one kind all begin alike, and a run of one letter is found all over.
                tells_a_fragment = needle.in_part and len(places) < 4 and len(set(word)) > 4
                if tells_a_fragment or at > last - self._width:
                    places.append((needle, at, tells_a_fragment))
                    self._places[key] = places

    def matches(self, text: bytes) -> Iterator[_Match]:
        whole = memoryview(text)[: len(text) - len(text) % self._width]
        words = whole.cast("Q") if self._width == 8 else whole.cast("I")
        if self._places.keys().isdisjoint(words):
            return
        reached: dict[bytes, int] = {}
        for n in compress(count(), map(self._places.__contains__, words)):
            position = n * self._width
            for needle, at, tells_a_fragment in self._places[words[n]]:
                start = position - at
                if reached.get(needle.text, 0) > position:
                    continue
                if start >= 0 and text.startswith(needle.text, start):
                    span = start + needle.skip, start + len(needle.text)
                elif tells_a_fragment:
                    before = _shared(needle.text[:at][::-1], text[max(start, 0) : position][::-1])
                    span = (
                        position - before,
                        position + _shared(needle.text[at:], text[position : start + len(needle.text)]),
                    )
                    if span[1] - span[0] < SHORTEST_FRAGMENT or is_wordy(text[span[0] : span[1]]):
                        continue
                else:
                    continue
                reached[needle.text] = span[1]
                yield needle, *span


def _shared(first: bytes, second: bytes) -> int:
    return next(compress(count(), map(ne, first, second, strict=False)), min(len(first), len(second)))


def _needles(secret: Secret, *, in_part: bool) -> Iterator[_Needle]:
    """The ways in which it may be written, each as `squeezed` leaves it."""
    kind, value, context = secret
    lead = squeezed(context)
    text = value.decode(errors="replace")
    spellings = {value, json.dumps(text)[1:-1].encode(), quote_from_bytes(value, "").encode(), unquote_to_bytes(value)}
    if kind == NAMED_TEXT:
        spellings |= {text.lower().encode(), text.upper().encode(), text.title().encode()}
    if kind == HOME_PATH and value.count(b"/") > 1:  # as CLIs name a project's folder
        spellings.add(value.replace(b"/", b"-"))
    is_random = len(value) >= 24 and kind not in (HOME_PATH, NAMED_TEXT) and not re.search(rb"\s|://", value)
    for spelling in spellings:
        yield _Needle(lead + squeezed(spelling), secret, len(lead), in_part=in_part and is_random and spelling == value)
    if len(value) >= 12 and not context and kind != HOME_PATH:
        yield _Needle(value.hex().encode(), secret)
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
    if _IN_NAME.match(data, end):
        return False
    could_be_inner_folder = secret.value.count(b"/") == 1  # /root, as in /srv/root or </root>
    return not (could_be_inner_folder and re.search(rb"[\w.<~})]\Z", readable(data[max(0, start - 24) : start])))
