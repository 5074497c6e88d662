import os
import sqlite3
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from sqlite_utils import Migrations

from recorder.model.errors import RecorderError
from recorder.model.files import Entry
from recorder.model.session import Session
from recorder.model.terminal import Event
from recorder.store import Store, database, migrations
from recorder.store.blobs import read_blob, write_blob
from recorder.store.sessions import save_session
from recorder.store.terminal import append_events, read_events, repack_terminal
from recorder.store.trees import read_tree, tree_pages, write_tree
from tests.support import recorder, recorder_json, refusal, write_files


def add(store, id, day=1):
    save_session(store, Session(id=id, agent="test", started_at=datetime(2027, 1, day, tzinfo=UTC)))


def test_the_store_is_private(store):
    assert {stat.S_IMODE(file.stat().st_mode) for file in store.files if file.exists()} == {0o600}


def test_ids_by_prefix_and_last(store):
    assert "no sessions yet" in refusal("show", "last")
    add(store, "abc111", day=2)
    add(store, "abc222", day=1)
    assert recorder_json("show", "ABC2")["id"] == "abc222"
    assert recorder_json("show", "last")["id"] == "abc111"
    assert [session["id"] for session in recorder_json("list", "--limit", "1")] == ["abc111"]
    assert "abc111, abc222" in refusal("show", "abc")
    for unknown in ("fff", "%", ""):
        assert "recorder list" in refusal("show", unknown)


def test_a_file_that_is_not_ours_or_is_newer_is_refused_unchanged(tmp_path):
    text, foreign, newer = (
        write_files(tmp_path, {"text": "notes\n" * 100}) / "text",
        tmp_path / "foreign",
        tmp_path / "newer",
    )
    recorder("--db", newer, "list")
    for path, statement in ((foreign, "CREATE TABLE mine (x)"), (newer, "PRAGMA user_version=99")):
        db = sqlite3.connect(path)
        db.execute(statement)
        db.close()
    for path, cause in ((text, "not a recorder store"), (foreign, "not a recorder store"), (newer, "newer recorder")):
        before = path.read_bytes()
        assert cause in refusal("list", "--db", path)
        assert path.read_bytes() == before


def test_a_migration_that_fails_changes_nothing_and_the_next_try_keeps_the_sessions(tmp_path, monkeypatch):
    with Store(tmp_path / "old.db") as old:
        add(old, "abc")
    later, failures = Migrations("recorder"), [sqlite3.OperationalError("disk I/O error")]

    @later()
    def add_mood(db):
        db["sessions"].add_column("mood", str)
        if failures:
            raise failures.pop()

    monkeypatch.setattr(migrations, "migrations", later)
    monkeypatch.setattr(database, "FORMAT_VERSION", database.FORMAT_VERSION + 1)
    with pytest.raises(RecorderError, match="disk I/O error"):
        Store(tmp_path / "old.db")
    with Store(tmp_path / "old.db") as new:
        assert new.db.execute("SELECT id, mood FROM sessions").fetchall() == [("abc", None)]


def test_a_thread_that_is_reading_does_not_stop_another_from_writing(store):
    for id in ("a", "b", "c"):
        add(store, id)
    reading = store.db.execute("SELECT id FROM sessions")
    with Store() as other_process, ThreadPoolExecutor(1) as other_thread:
        add(other_process, "d")
        other_thread.submit(add, store, "e").result()
    assert len(reading.fetchall()) == 3 and len(recorder_json("list")) == 5


def test_threads_that_ask_at_once_get_their_own_answers(store):
    """Threads on one connection get each other's rows."""
    blobs = {write_blob(store, content): content for content in (b"one", b"two", b"three")}
    with ThreadPoolExecutor(3) as threads:
        answers = threads.map(lambda hash: {read_blob(store, hash) for _ in range(3000)}, blobs)
        assert list(answers) == [{content} for content in blobs.values()]


def test_sql_only_reads(store, tmp_path):
    add(store, "abc")
    assert recorder_json("sql", "select id, agent from sessions") == [{"id": "abc", "agent": "test"}]
    assert recorder_json("sql", "select id, agent as id from sessions") == [{"id": "abc", "id:1": "test"}]
    for statement in ("delete from sessions", f"vacuum into '{tmp_path}/copy'"):
        assert "only reads" in refusal("sql", statement)
    assert "sessions, blobs" in refusal("sql", "select * from session")
    assert len(recorder_json("list")) == 1
    assert os.listdir(tmp_path) == []


def test_checkout_refuses_a_folder_that_is_not_empty_and_a_step_that_is_not_there(tmp_path):
    recorder("record", "--", "touch", "made", cwd=tmp_path)
    assert "not an empty folder" in refusal("checkout", "last", tmp_path)
    assert "no step 9" in refusal("checkout", "last", tmp_path / "new", "--step", "9")
    assert os.listdir(tmp_path) == ["made"]


def test_trees_that_differ_in_one_file_share_the_other_pages(store):
    tree = {f"folder/{n}": Entry(0o100644, f"{n:064x}") for n in range(5000)}
    first, second = write_tree(store, tree), write_tree(store, {**tree, "folder/17b": Entry(0o100644, "0" * 64)})
    assert read_tree(store, first) == tree
    assert len(set(tree_pages(store, second)) - set(tree_pages(store, first))) == 1


def test_repacking_keeps_every_event_in_order(store):
    add(store, "abc")
    events = [Event(n, "o", b"%d" % n * (400_000 if n == 5 else 10)) for n in range(12)]
    for event in events:
        append_events(store, "abc", [event])
    repack_terminal(store, "abc")
    assert list(read_events(store, "abc")) == events
    assert store.db.execute("SELECT count(*) FROM terminal").fetchone() == (3,)


WRITER = """
from datetime import UTC, datetime
from recorder.model.session import Session
from recorder.store import Store
from recorder.store.sessions import list_sessions, new_id, save_session
print(flush=True); input()
with Store() as store:
    for _ in range(25):
        save_session(store, Session(id=new_id(), agent="test", started_at=datetime.now(UTC)))
        list_sessions(store)
"""


def test_eight_writers_and_readers_on_a_new_store():
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        for _ in range(8)
    ]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.write(b"\n")
    for writer in writers:
        writer.communicate()
    assert [writer.returncode for writer in writers] == [0] * 8
    assert len(recorder_json("list")) == 200
