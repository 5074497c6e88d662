"""Readings of the same bytes in which a value that was coloured, wrapped, escaped or streamed is whole again."""

import base64
import re
from collections.abc import Iterator
from itertools import compress, count
from string import ascii_letters, digits

from recorder.traffic.fragments import Fragments, texts_from

_BORDER = rb"\xe2(?:\x94[\x82\x83]|\x95\x91|\x96\x8c)"  # the upright lines of a box
_SEQUENCE = rb"\[[0-?]{0,60}[ -/]?[@-~]|[()][0AB]|[78=>]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)"
_SPELT_ESCAPE = rb"(?:u001[bB]|x1[bB]|033|e)\[[0-?]{0,60}[@-~]"  # as JSON and source code write it
_UNSEEN = re.compile(rb"\x1b(?:%s)|\\(?:%s|[nrt])|%s" % (_SEQUENCE, _SPELT_ESCAPE, _BORDER))
_GAPS = b" \t\r\n\0\x08\\"
_IS_SEEN = bytes(byte not in _GAPS for byte in range(256))

_COLOUR = re.compile(rb"\x1b(?:\[[0-9;:]{0,60}[mK]|\(B|\[\?\d+[hl])")
_SPELT_COLOUR = re.compile(rb"\\\\{0,7}(?:u001[bB]|x1[bB]|033|e)\[[0-9;:]{0,60}[mK]")
_STRING = re.compile(rb"\x1b\]([^\x07\x1b\n]{0,2000})(?:\x07|\x1b\\)")
_MOVE = re.compile(rb"\x1b(?:%s)" % _SEQUENCE)
# An escape code that was cut short takes the next letter for its end, though that may begin a key.
_AFTER_CUT_CODE = re.compile(rb"\x1b\[[0-?]{0,60}+[ -/]?+([A-GIJL-Za-ln-z][\w.-]{19,})")
_SPELT_BREAK = re.compile(rb"\\\\{0,7}(?:[nrt]|%s)" % _SPELT_ESCAPE)
_SPELT_MARK = re.compile(rb"""\\\\{0,7}(?=["'/])""")
_BORDERS = re.compile(_BORDER)
_BREAKS = bytes.maketrans(b"\r\0", b"\n\n")

_IN_BASE64 = bytes(ord("a") if chr(byte) in f"{ascii_letters}{digits}+/" else byte for byte in range(256))
_BASE64_RUN = re.compile(b"a" * 28 + rb"a*+(?:(?<=a{60})\na++)*")
_TEXT = re.compile(rb"[ -~\t\r\n]{20}")


def readable(data: bytes) -> bytes:
    """Without colours and JSON's escapes, and with a new line wherever the cursor moved. For telling what is secret."""
    if b"\x1b" in data:
        titles_and_links = _STRING.findall(data)
        plain = _COLOUR.sub(b"", _STRING.sub(b"", data))
        data = b"\n;".join([_MOVE.sub(b"\n", plain), *titles_and_links, *_AFTER_CUT_CODE.findall(plain)])
    if b"\\" in data:
        data = _SPELT_MARK.sub(b"", _SPELT_BREAK.sub(b"\n", _SPELT_COLOUR.sub(b"", data)))
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):  # UTF-16
        data = data.replace(b"\0", b"")
    return _BORDERS.sub(b" ", data).translate(_BREAKS)


def texts_in_base64(text: bytes) -> Iterator[bytes]:
    """Decoded. Pictures, hashes and long names are passed over by how they begin."""
    for found in _BASE64_RUN.finditer(text.translate(_IN_BASE64)):
        if _TEXT.match(base64.b64decode(text[found.start() : found.start() + 28])):
            run = text[found.start() : found.end()].replace(b"\n", b"")
            yield base64.b64decode(run[: len(run) - (len(run) % 4 == 1)] + b"==")


def squeezed(data: bytes) -> bytes:
    """Without escape codes, borders, backslashes and white space."""
    if b"\x1b" in data or b"\\" in data or b"\xe2" in data:
        data = _UNSEEN.sub(b"", data)
    return data.translate(None, _GAPS)


def squeezed_offsets(data: bytes) -> list[int]:
    """Where each byte of `squeezed(data)` lies in `data`."""
    blanked = _UNSEEN.sub(lambda found: bytes(len(found[0])), data)
    return list(compress(count(), blanked.translate(_IS_SEEN)))


def strands(data: bytes) -> list[Fragments]:
    """In a model's streamed answer, the spans that join up to each of its texts."""
    is_stream = b'delta"' in data or b'"candidates"' in data
    return [fragments for fragments in texts_from(data) if len(fragments) > 1] if is_stream else []
