"""kill -9 at seeded moments of each kind of write: 200 in all, or 2,000 in long mode."""

import multiprocessing
import os
import random
import shutil
import time
from pathlib import Path

import pytest
from sqlite_utils import Migrations

from recorder.importing.paths import import_paths
from recorder.running.record import record
from recorder.scoring.rescoring import rescore
from recorder.store import Store, database, migrations
from recorder.store.sessions import list_sessions
from tests.conftest import LONG
from tests.faults.support import cast, finished_sessions
from tests.logs_support import SAMPLES
from tests.support import recorder, shell_agents, write_files

KILLS = 500 if LONG else 50


@pytest.fixture(autouse=True)
def earlier(tmp_path, monkeypatch):
    """Finished sessions that no fault may touch."""
    monkeypatch.chdir(tmp_path)
    shell_agents(".", writer="seq 50 > numbers; echo written")
    write_files("task", {"instruction.md": "Go.", "task.toml": '[[checks]]\nname = "there"\nrun = "test -s numbers"'})
    recorder("run", "task", "-a", "writer", "-n", 4, "-j", 1, "--no-sandbox")
    return finished_sessions()


def kill_repeatedly(work, before=lambda: None):
    """Yields after each kill. The work runs in a fork, so that the moments fall in it and not in Python's start."""

    def run(for_s):
        before()
        process = multiprocessing.get_context("fork").Process(target=work)
        began = time.monotonic()
        process.start()
        process.join(for_s)
        process.kill()
        process.join()
        assert process.exitcode in (0, -9)
        return process.exitcode, time.monotonic() - began

    before()
    work()  # so that the forks have nothing left to import
    _, whole_s = run(None)
    chance, kills = random.Random(0), 0
    while kills < KILLS:
        status, took_s = run(chance.uniform(0, whole_s))
        if status:
            kills += 1
        else:
            whole_s = took_s
        yield


def fresh_copies(store=None):
    """Puts the store back as it is now, each time that the result is called."""
    store = Path(store or os.environ["RECORDER_DB"])
    kept = shutil.copy(store, "kept.db")

    def put_back():
        for file in store.parent.glob(f"{store.name}*"):
            file.unlink()
        shutil.copy(kept, store)

    return put_back


def test_while_recording(earlier, monkeypatch):
    monkeypatch.chdir(write_files("project", {f"src/{n}.txt": f"{n}\n" * 100 for n in range(20)}))

    def work():
        with Store() as store:
            record(store, ["sh", "-c", "for n in 1 2 3 4 5; do seq 2000; echo $$ >> src/$n.txt; done"], quiet=True)

    for _ in kill_repeatedly(work):
        now = finished_sessions()
        assert now.items() >= earlier.items()
        earlier = now
    recorded = [each for each in earlier.values() if "src/0.txt" in each["files"]]
    assert recorded
    for each in recorded:
        assert b"".join(event.data for event in each["terminal"]).count(b"2000\r\n") == 5


def test_while_rescoring(earlier):
    def work():
        with Store() as store:
            rescore(store, check="grep -q 50 numbers", force=True, no_sandbox=True, jobs=1)

    for _ in kill_repeatedly(work, fresh_copies()):
        assert finished_sessions() == earlier
        with Store() as store:
            for session in list_sessions(store):
                assert session.outcome == "passed"
                assert [score.value for score in session.scores.values()] in ([1], [1, 1])


def test_while_importing(earlier, tmp_path):
    write_files("logs", {f"{n}.cast": cast(300, n) for n in range(3)})
    shutil.copytree(SAMPLES / "codex", "logs/codex", ignore=shutil.ignore_patterns("*.txt", "*.md"))
    recorder("export", "last", "--format", "bundle", "--with-workspace", "-o", "logs/own.bundle")
    recorder("delete", "last")
    put_back = fresh_copies()

    def work():
        with Store() as store:
            import_paths(store, ["logs"])

    work()
    whole = finished_sessions()
    assert len(whole) > len(earlier) + 3
    for _ in kill_repeatedly(work, put_back):
        assert finished_sessions().items() <= whole.items()  # a session is there whole, or not at all
        work()
        assert finished_sessions() == whole


def test_while_migrating(earlier, monkeypatch):
    put_back, later = fresh_copies(), Migrations("recorder")

    @later()
    def add_mood(db):
        db["sessions"].add_column("mood", str)
        db.execute("UPDATE sessions SET mood = 'fine'")

    @later()
    def add_table(db):
        db["extras"].insert_all({"n": n} for n in range(2000))

    monkeypatch.setattr(migrations, "migrations", later)
    monkeypatch.setattr(database, "FORMAT_VERSION", database.FORMAT_VERSION + 1)

    def work():
        Store().close()
        Store("new/store.db").close()

    def before():
        put_back()
        shutil.rmtree("new", ignore_errors=True)

    for _ in kill_repeatedly(work, before):
        assert finished_sessions() == earlier
        assert finished_sessions("new/store.db") == {}
        with Store() as store:
            assert store.db.execute("SELECT DISTINCT mood, (SELECT count(*) FROM extras) FROM sessions").fetchall() == [
                ("fine", 2000)
            ]
