import sqlite3
import subprocess
from contextlib import closing

import pytest

from recorder.model.errors import RecorderError
from recorder.store import Store, deleting
from recorder.store.batches import save_plan, saved_plans
from recorder.store.blobs import has_blob, note_secret_spans, read_blob, read_packed, secret_spans
from recorder.store.changes import read_changes
from recorder.store.deleting import delete_sessions
from recorder.store.scratch import scratch_store
from recorder.store.sessions import list_sessions, load_session
from recorder.store.terminal import read_events
from recorder.store.transfer import copy_blobs, copy_sessions, referenced_blobs, tree_blobs
from recorder.workspace.history import tree_at
from tests.sharing.support import add_session, noise
from tests.support import recorder, refusal


def files_of(store, session):
    return {path: read_blob(store, blob) for path, (_, blob) in tree_at(store, session).items()}


def on_disk(store):
    """Read by another process, since closing a file here would drop this one's SQLite locks."""
    return subprocess.check_output(["cat", *(path for path in store.files if path.exists())])


def test_a_worker_gets_a_tree_once_and_sends_back_only_what_is_new(store):
    tree = add_session(store, start={"a": "start"}).setting.start_tree
    with scratch_store(store) as worker, scratch_store(store) as parcel:
        copy_blobs(store, worker, tree_blobs(store, [tree]))
        held = tree_blobs(worker, [tree])
        session = add_session(worker, start={"a": "start"}, written={"a": "end"}, printed=[b"hello"])
        blob = read_changes(worker, session.id)[0].after.blob
        note_secret_spans(worker, blob, [(0, 2)])
        copy_sessions(worker, parcel, [session.id], held=held)
        assert not any(has_blob(parcel, hash) for hash in held)

        assert copy_sessions(parcel, store, [session.id]) == [session.id]
        assert copy_sessions(parcel, store, [session.id]) == []
    assert load_session(store, session.id) == session
    assert files_of(store, session) == {"a": b"end"}
    assert [event.data for event in read_events(store, session.id)] == [b"hello"]
    assert secret_spans(store, blob) == [(0, 2)]


def test_a_parcel_that_lacks_what_the_target_needs_adds_nothing(store):
    with scratch_store(store) as worker, scratch_store(store) as parcel:
        session = add_session(worker, start={"a": "start"}, written={"b": "new"})
        copy_sessions(worker, parcel, [session.id], held=tree_blobs(worker, [session.setting.start_tree]))
        with pytest.raises(RecorderError, match="not in this store"):
            copy_sessions(parcel, store, [session.id])
    assert list_sessions(store) == []


def test_deleting_leaves_no_byte_behind_and_spares_what_others_need(store):
    word, large = noise(20).lower(), noise(300_000)
    kept = add_session(store, start={"shared": "both"}, written={"own": "kept"})
    gone = add_session(
        store,
        start={"shared": "both", "large": large},
        written={"f": word},
        printed=[word.encode()],
        output=word,
        batch="b",
    )
    save_plan(store, "b", f'{{"prompt": "{word}"}}')
    own = referenced_blobs(store, [gone.id]) - referenced_blobs(store, [kept.id])
    traces = [word.encode(), *(read_packed(store, hash).data[-30:] for hash in own)]
    assert gone.short_id in recorder("search", word).stdout
    size = len(on_disk(store))
    assert all(trace in on_disk(store) for trace in traces)

    assert "No session" in refusal("delete", gone.id, "zzz")
    assert len(list_sessions(store)) == 2
    recorder("delete", gone.short_id)
    assert not any(trace in on_disk(store) for trace in traces)
    assert len(on_disk(store)) < size - 200_000
    assert [session.id for session in list_sessions(store)] == [kept.id]
    assert files_of(store, kept) == {"shared": b"both", "own": b"kept"}
    assert kept.short_id in recorder("search", "done").stdout
    assert store.db.execute("PRAGMA integrity_check").fetchone() == ("ok",)


def test_a_batch_that_can_be_resumed_keeps_its_starting_files(store):
    gone, _ = add_session(store, start={"a": "start"}, batch="b"), add_session(store, batch="b")
    save_plan(store, "b", f'{{"tasks": [{{"setting": {gone.setting.model_dump_json()}}}]}}')
    delete_sessions(store, [gone.id])
    assert len(list(saved_plans(store))) == 1
    assert all(has_blob(store, hash) for hash in tree_blobs(store, [gone.setting.start_tree]))


def test_deleting_waits_for_no_run_and_says_when_a_reader_is_in_the_way(store, monkeypatch):
    session = add_session(store)
    with Store() as running, running.keeping_blobs():
        assert "A run is writing" in refusal("delete", session.id)
    monkeypatch.setattr(deleting, "_WAIT_FOR_READERS_MS", 10)
    with closing(sqlite3.connect(store.path, isolation_level=None)) as reader:
        reader.executescript("BEGIN; SELECT * FROM sessions")
        with pytest.raises(RecorderError, match="still on disk"):
            delete_sessions(store, [session.id])
