"""Import a bundle or a shared page. It is unpacked into a scratch store and checked whole before anything is kept."""

import os
import sqlite3
import struct
import zipfile
from collections.abc import Iterator
from pathlib import Path

import zstandard
from pydantic import ValidationError

from recorder.model.errors import RecorderError
from recorder.model.session import Session
from recorder.model.task import Task
from recorder.sharing import bundle_format as layout
from recorder.sharing.bundle_archive import Archive, BadBundle, open_archive
from recorder.sharing.bundle_checks import (
    check_files,
    check_layers,
    check_numbers,
    check_rating,
    check_session,
    check_terminal,
    check_tree,
)
from recorder.sharing.paths import is_inside
from recorder.sharing.selection import detached_task, task_json
from recorder.store import Store
from recorder.store.blobs import PackedBlob, has_blob, read_blob, write_blob, write_packed
from recorder.store.changes import append_changes
from recorder.store.ratings import add_rating, list_ratings
from recorder.store.rows import Row, Table, has_rows, write_rows
from recorder.store.scores import append_scores
from recorder.store.scratch import scratch_store
from recorder.store.sessions import has_session, load_session, save_session
from recorder.store.steps import save_steps
from recorder.store.tapes import check_tape
from recorder.store.transfer import copy_blobs, copy_rows, copy_sessions, setting_blobs

# What the libraries raise on bytes that are not what they claim to be.
_DAMAGE = (
    zipfile.BadZipFile, zstandard.ZstdError, struct.error, sqlite3.IntegrityError, ValueError, EOFError, OverflowError,
    RuntimeError,
)  # fmt: skip


def import_bundle(store: Store, path: Path) -> list[Session]:
    """The sessions that were added, or that gained a part or a rating which they lacked; without steps."""
    with scratch_store(store) as scratch:
        try:
            with open_archive(path) as archive, scratch.writing():
                ids = _unpack(archive, scratch, path)
        except (BadBundle, MemoryError, *_DAMAGE) as error:
            raise RecorderError(f"{path} was not imported: {_reason(error)}. Ask for it to be shared again.") from None
        with store.keeping_blobs(), store.writing():
            known = {rating.id for id in ids for rating in list_ratings(store, id)}
            changed = {rating.session_id for rating in list_ratings(scratch) if rating.id not in known}
            changed.update(id for id in ids if has_session(store, id) and _complete(scratch, store, id))
            changed.update(copy_sessions(scratch, store, ids))
    return [load_session(store, id, steps=False) for id in ids if id in changed]


def _reason(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "there is not enough memory to unpack it"
    if isinstance(error, ValidationError) and error.error_count() < 1000:
        first = error.errors()[0]
        return f"it is damaged ({'.'.join(map(str, first['loc']))[:100] or 'JSON'}: {first['msg'][:200]})"
    return str(error) if isinstance(error, BadBundle) else "it is damaged"


def _unpack(archive: Archive, scratch: Store, path: Path) -> list[str]:
    manifest = archive.manifest()
    if (found := layout.Version.model_validate_json(manifest).format) > layout.FORMAT:
        raise RecorderError(
            f"{path} is a bundle of format {found}, from a newer recorder. Upgrade recorder to import it."
        )
    ids = list(dict.fromkeys(layout.Manifest.model_validate_json(manifest).sessions))
    archive.check_limits()
    write_packed(scratch, (_checked_blob(archive, hash) for hash in archive.blob_hashes()))
    checked_pages: set[str] = set()
    for id in ids:
        packed = layout.PackedSession.model_validate_json(archive.read_json(layout.session_member(id)))
        if packed.session.id != id:
            raise BadBundle(f"the session {id[:8]} has another ID inside")
        _unpack_session(archive, scratch, packed, checked_pages)
    for rating in layout.PackedRatings.model_validate_json(archive.read_json(layout.RATINGS)).ratings:
        check_rating(rating)
        add_rating(scratch, rating)
    return ids


def _checked_blob(archive: Archive, hash: str) -> PackedBlob:
    blob = archive.read_packed(layout.blob_member(hash))
    if blob.hash != hash:
        raise BadBundle(f"the content {hash[:12]!r} does not match its hash")
    return blob


def _unpack_session(archive: Archive, scratch: Store, packed: layout.PackedSession, checked_pages: set[str]) -> None:
    session, changes = packed.session, [change.change() for change in packed.changes]
    for model in (packed, *(record.score for record in packed.scores)):
        check_numbers(model)
    check_session(session, changes)
    check_files(scratch, ((change.path, entry) for change in changes for entry in (change.before, change.after)))
    for tree in filter(None, (session.setting.start_tree, session.setting.task_files)):
        check_tree(scratch, tree, checked_pages)
    if session.setting.outside_tree:
        check_layers(scratch, session.setting.outside_tree)
    _detach(scratch, session)
    save_session(scratch, session)
    save_steps(scratch, session.id, session.steps)
    append_changes(scratch, session.id, changes)
    append_scores(scratch, session.id, (record._replace(inputs=None) for record in packed.scores))
    for table in ("terminal", "logs", "tape"):
        write_rows(scratch, table, session.id, _rows_with_data(archive, packed, table))
    check_terminal(scratch, session.id)
    check_tape(scratch, session.id)


def _rows_with_data(archive: Archive, packed: layout.PackedSession, table: Table) -> Iterator[Row]:
    for index, row in enumerate(getattr(packed, table)):
        _, size, data = archive.read_packed(layout.data_member(packed.session.id, table, index))
        yield row.model_dump() | {"data": data, "size": size}


def _detach(scratch: Store, session: Session) -> None:
    """Whatever the sender's recorder did, no path in the session may name a file of this machine."""
    setting = session.setting
    session.imported = True
    setting.source = None
    workdir = setting.workdir or ""
    is_ours = setting.sandbox != "container" and os.path.lexists(workdir)
    if is_ours or not (workdir.startswith("/") and is_inside(workdir[1:])):
        setting.workdir = None
    if setting.task_spec is not None:
        if not has_blob(scratch, setting.task_spec):
            raise BadBundle("its task is missing")
        task = Task.model_validate_json(read_blob(scratch, setting.task_spec))
        setting.task_spec = write_blob(scratch, task_json(detached_task(task)))


def _complete(scratch: Store, store: Store, id: str) -> bool:
    """Whether it gained anything. Nothing is replaced, and a session that was made here takes no evidence."""
    kept, arriving = load_session(store, id, steps=False), load_session(scratch, id, steps=False)
    if not kept.imported:
        return False
    optional: list[Table] = ["terminal", "logs", "tape"]
    new_tables = [table for table in optional if has_rows(scratch, table, id) and not has_rows(store, table, id)]
    for table in new_tables:
        copy_rows(scratch, store, table, id)
    if "terminal" in new_tables:  # a page had left it out, and said so
        kept.notes = arriving.notes
        save_session(store, kept)
    if kept.setting.start_tree or not arriving.setting.start_tree:
        return bool(new_tables)
    copy_blobs(scratch, store, setting_blobs(scratch, [arriving.setting]))
    for field in ("start_tree", "task_spec", "task_files", "outside_tree", "withheld"):
        setattr(kept.setting, field, getattr(arriving.setting, field))
    kept.redacted_files = sorted({*kept.redacted_files, *arriving.redacted_files})
    save_session(store, kept)
    return True
