"""Files whose secrets cannot be cut out: archives, and stores of private keys. They can only be withheld whole."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import zstandard

MAX_UNPACKED_BYTES = 100_000_000  # of one archive; what comes after is not looked at
_PIECE_BYTES = 1 << 16
_DEEPEST = 3

_ZIP = b"PK\3\4"
_STREAMS: dict[bytes, Callable[[io.BytesIO], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\0": lzma.open,
    zstandard.FRAME_HEADER: lambda file: zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True),
}
_MAGIC = (_ZIP, *_STREAMS)
_UNREADABLE = (
    OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, zstandard.ZstdError,
)  # fmt: skip

_JAVA_KEY_STORES = (b"\xfe\xed\xfe\xed", b"\xce\xce\xce\xce")
# In DER, what follows the outer length: the version, and the start of the next field.
_DER_KEYS = (b"\2\1\0\x30", b"\2\1\0\2\x81", b"\2\1\0\2\x82", b"\2\1\1\4", b"\2\1\3\x30")  # PKCS 8, 1, 1, EC, PKCS 12


def is_key_store(content: bytes) -> bool:
    if content[:1] == b"\x30" and len(content) > 40:
        return content.startswith(_DER_KEYS, 2 + max(content[1] - 0x80, 0))
    return content.startswith(_JAVA_KEY_STORES)


def unpacked(content: bytes) -> Iterator[bytes]:
    """What lies in it, if it is an archive, and in the archives within it. Of a damaged one, what can be read."""
    left = MAX_UNPACKED_BYTES

    def read(stream: Any) -> bytes:
        nonlocal left
        member = io.BytesIO()
        with suppress(*_UNREADABLE):
            while left > 0 and (piece := stream.read1(_PIECE_BYTES)):
                left -= member.write(piece)
        return member.getvalue()

    def within(archive: bytes, depth: int) -> Iterator[bytes]:
        if depth and archive.startswith(_MAGIC):
            for member in map(read, _streams(archive)):
                yield member
                yield from within(member, depth - 1)

    return within(content, _DEEPEST)


def _streams(content: bytes) -> Iterator[Any]:
    for magic, opener in _STREAMS.items():
        if content.startswith(magic):
            yield opener(io.BytesIO(content))
    if content.startswith(_ZIP):
        with suppress(*_UNREADABLE), zipfile.ZipFile(io.BytesIO(content)) as archive:
            for member in archive.infolist():
                with suppress(*_UNREADABLE), archive.open(member) as stream:
                    yield stream
