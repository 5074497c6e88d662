"""Open a stranger's bundle, or the one in a page, and read its members within the limits."""

import base64
import binascii
import hashlib
import io
import mmap
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import zstandard

from recorder.model.figures import size
from recorder.sharing import bundle_format as layout
from recorder.sharing.paths import is_inside
from recorder.store.blobs import PackedBlob

_NAME_AT = 30  # where a ZIP file has its first member's name
_FRAME_HEADER_BYTES = 18
_PACKED_PIECE_BYTES = 1024  # unpacks to at most 32 MB


class BadBundle(Exception):
    """Why a bundle is refused, as a clause that can follow its name."""


def is_bundle(path: Path) -> bool:
    """Also one that is cut short, so that it is refused as a bundle."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(1024)
        if not _starts_as_page(head):
            return head.startswith(b"PK\3\4") and head.startswith(layout.MANIFEST.encode(), _NAME_AT)
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as page:
            return layout.PAGE_GENERATOR.encode() in head or page.rfind(layout.PAGE_START.encode()) >= 0


def _starts_as_page(head: bytes) -> bool:
    return head.removeprefix(b"\xef\xbb\xbf").lstrip().lower().startswith((b"<!doctype html", b"<html"))


class Archive:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._decompressor = zstandard.ZstdDecompressor()
        self._members = {member.filename: member for member in archive.infolist()}

    def manifest(self) -> bytes:
        if self._member(layout.MANIFEST).file_size > layout.MAX_MANIFEST_BYTES:
            raise BadBundle("its list of sessions is too long")
        return self._archive.read(layout.MANIFEST)

    def check_limits(self) -> None:
        """From the sizes that the members declare, to which zstd then holds them. Nothing is unpacked for this."""
        if len(self._members) > layout.MAX_MEMBERS:
            raise BadBundle(f"it has more parts than the limit of {layout.MAX_MEMBERS:,}")
        total = 0
        for name in self._members:
            if not is_inside(name):
                raise BadBundle(f"the path {name!r} leads out of its folder")
            if name == layout.MANIFEST:
                continue
            with self._archive.open(self._member(name)) as member:
                unpacked = zstandard.get_frame_parameters(member.read(_FRAME_HEADER_BYTES)).content_size
            if unpacked > (limit := layout.member_limit(name)):
                raise BadBundle(f"its part {name!r} may unpack to more than the limit of {size(limit)}")
            total += max(unpacked, self._members[name].file_size)
            if total > layout.MAX_UNPACKED_BYTES:
                raise BadBundle(f"it unpacks to more than the limit of {size(layout.MAX_UNPACKED_BYTES)}")

    def blob_hashes(self) -> list[str]:
        return [name[len("blobs/") : -len(".zst")] for name in self._members if name.startswith("blobs/")]

    def read_json(self, name: str) -> bytes:
        text = self._decompressor.decompress(self._archive.read(self._member(name)), allow_extra_data=False)
        if layout.has_too_many_values(text):
            raise BadBundle(f"its part {name!r} holds more values than the limit of {layout.MAX_JSON_VALUES:,}")
        return text

    def read_packed(self, name: str) -> PackedBlob:
        """With the hash and the size of its content, which is never in memory whole."""
        data = self._archive.read(self._member(name))
        frame, hash, length = self._decompressor.decompressobj(), hashlib.sha256(), 0
        declared = zstandard.frame_content_size(data)
        for at in range(0, len(data), _PACKED_PIECE_BYTES):
            piece = frame.decompress(data[at : at + _PACKED_PIECE_BYTES])
            hash.update(piece)
            if (length := length + len(piece)) > declared:
                break
        if length != declared or not frame.eof or frame.unused_data:
            raise BadBundle(f"its part {name!r} is damaged")
        return PackedBlob(hash.hexdigest(), length, data)

    def _member(self, name: str) -> zipfile.ZipInfo:
        if name not in self._members:
            raise BadBundle(f"its part {name!r} is missing")
        member = self._members[name]
        if member.compress_type != zipfile.ZIP_STORED or member.compress_size != member.file_size:
            raise BadBundle(f"its part {name!r} was packed again by another program")
        return member


@contextmanager
def open_archive(path: Path) -> Iterator[Archive]:
    with path.open("rb") as file:
        source = io.BytesIO(_bundle_in_page(file.fileno())) if _starts_as_page(file.read(1024)) else file
        try:
            archive = zipfile.ZipFile(source)
        except zipfile.BadZipFile:
            raise BadBundle("it is cut short or damaged") from None
        with archive:
            yield Archive(archive)


def _bundle_in_page(handle: int) -> bytes:
    with mmap.mmap(handle, 0, access=mmap.ACCESS_READ) as page:
        start = page.rfind(layout.PAGE_START.encode())
        end = page.find(layout.PAGE_END.encode(), max(start, 0))
        if start < 0 or end < 0:
            raise BadBundle("the page is cut short, or `recorder share` did not write it")
        if end - start > layout.MAX_UNPACKED_BYTES:
            raise BadBundle(f"it is larger than the limit of {size(layout.MAX_UNPACKED_BYTES)}")
        try:
            return base64.b64decode(page[start + len(layout.PAGE_START) : end])
        except binascii.Error:
            raise BadBundle("the bundle in the page is damaged") from None
