"""Write a bundle: a ZIP file whose members are compressed with zstd, as the store has them."""

import zipfile
from collections.abc import Iterator
from typing import BinaryIO

import zstandard
from pydantic_core import to_json

from recorder.model.errors import RecorderError
from recorder.model.figures import size
from recorder.model.session import Session
from recorder.sharing import bundle_format as layout
from recorder.sharing.outgoing import Outgoing
from recorder.store import Store
from recorder.store.blobs import compress, read_packed
from recorder.store.changes import read_changes
from recorder.store.ratings import list_ratings
from recorder.store.rows import Row, read_rows
from recorder.store.scores import score_history
from recorder.store.transfer import referenced_blobs


def write_bundle(out: Outgoing, file: BinaryIO) -> None:
    """The same sessions give the same bytes. One that no recorder would import is refused."""
    manifest = layout.Manifest(format=layout.FORMAT, sessions=[session.id for session in out.sessions])
    unpacked = 0
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(layout.MANIFEST), manifest.model_dump_json())
        for count, (name, data) in enumerate(_members(out), 2):
            length = zstandard.frame_content_size(data)
            unpacked += length
            if unpacked > layout.MAX_UNPACKED_BYTES or count > layout.MAX_MEMBERS or length > layout.member_limit(name):
                raise RecorderError(
                    f"This is more than a bundle holds ({size(layout.MAX_UNPACKED_BYTES)} in {layout.MAX_MEMBERS:,} "
                    f"parts, {size(layout.MAX_JSON_BYTES)} for a transcript). Export fewer sessions, or fewer parts."
                )
            archive.writestr(zipfile.ZipInfo(name), data)


def _members(out: Outgoing) -> Iterator[tuple[str, bytes]]:
    for session in out.sessions:
        yield from _session_members(out.store, session)
    yield layout.RATINGS, compress(to_json(layout.PackedRatings(ratings=list_ratings(out.store))))
    for hash in sorted(referenced_blobs(out.store, [session.id for session in out.sessions])):
        yield layout.blob_member(hash), read_packed(out.store, hash).data


def _session_members(store: Store, session: Session) -> Iterator[tuple[str, bytes]]:
    rows: dict[str, list[Row]] = {}
    for table in ("terminal", "logs", "tape"):
        rows[table] = []
        for index, row in enumerate(read_rows(store, table, session.id)):
            yield layout.data_member(session.id, table, index), row.pop("data")
            rows[table].append(row)
    changes = [layout.PackedChange.of(change) for change in read_changes(store, session.id)]
    packed = layout.PackedSession.model_validate(
        {"session": session, "changes": changes, "scores": score_history(store, session.id), **rows}
    )
    text = to_json(packed)
    if layout.has_too_many_values(text):
        raise RecorderError(
            f"Session {session.short_id} has more steps and changes than a bundle holds "
            f"({layout.MAX_JSON_VALUES:,} values). Export it with --format atif or cast."
        )
    yield layout.session_member(session.id), compress(text)
