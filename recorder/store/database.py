"""Opening the store, and writing to it safely beside other processes."""

import fcntl
import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self
from urllib.parse import quote

from recorder.model.errors import RecorderError
from recorder.model.folders import default_store
from recorder.store.schema import create_tables
lazy from recorder.store.migrations import migrate

APPLICATION_ID = 0x52454344  # "RECD"
FORMAT_VERSION = 1
BUSY_TIMEOUT_S = 120
_SETTINGS = """
    PRAGMA synchronous=NORMAL;
    PRAGMA foreign_keys=ON;
    PRAGMA journal_size_limit=16000000;
    PRAGMA secure_delete=FAST; -- or rewritten rows would linger in live pages, out of reach of `delete`
"""


def sqlite_uri(path: Path) -> str:
    """Not `Path.as_uri`, which imports an HTTP client and so adds a tenth to a short command."""
    return f"file://{quote(os.fsencode(path))}"


class Store:
    """The open store. Threads may share it; each process opens its own."""

    def __init__(self, path: Path | str | None = None) -> None:
        self.path = Path(path or default_store()).expanduser().resolve()
        self.writes = 0  # how many transactions have been committed through it
        self._write_lock = threading.RLock()
        try:
            self._connections = {threading.get_ident(): self._open()}
        except OSError as error:
            raise RecorderError(
                f"Cannot open the store {self.path}: {error.strerror}. Choose another with --db."
            ) from None
        except sqlite3.Error as error:
            raise self.explain(error) from None

    @property
    def db(self) -> sqlite3.Connection:
        """This thread's own connection.

        On a shared one, a thread's unfinished read makes another's write fail, and threads get each other's rows.
        Later threads are given the IDs of those that have ended, and so take over their connections.
        """
        if (db := self._connections.get(thread := threading.get_ident())) is None:
            db = self._connections[thread] = self._connect("rw")
            db.executescript(_SETTINGS)
        return db

    def _open(self) -> sqlite3.Connection:
        if not self.path.exists():
            self.path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            self.path.touch(mode=0o600)
        db = self._connect("rw")
        try:
            if self._version(db) < FORMAT_VERSION:
                self._migrate(db)
            db.executescript(_SETTINGS)
        except BaseException:
            db.close()
            raise
        return db

    def read_only_connection(self) -> sqlite3.Connection:
        return self._connect("ro")

    def _connect(self, mode: str) -> sqlite3.Connection:
        # SQLite cannot read a WAL file in a folder where it cannot write, unless told that nothing will change.
        # Beside a read-only store it would leave read-only files, which stay so when the store is made writable.
        writable = os.access(self.path.parent, os.W_OK) and os.access(self.path, os.W_OK)
        frozen = not writable and not Path(f"{self.path}-wal").exists()
        uri = f"{sqlite_uri(self.path)}?{'immutable=1' if frozen else f'mode={mode}'}"
        return sqlite3.connect(uri, uri=True, timeout=BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False)

    def _version(self, db: sqlite3.Connection) -> int:
        application, version, tables = db.execute(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if application != APPLICATION_ID and (application or tables):
            raise self._not_ours()
        if version > FORMAT_VERSION:
            raise RecorderError(
                f"The store {self.path} has format {version}, from a newer recorder. Upgrade recorder to open it."
            )
        return int(version)

    def _migrate(self, db: sqlite3.Connection) -> None:
        # Never waits on the lock itself: whoever migrates first may go on to hold it for a whole run.
        deadline = time.monotonic() + BUSY_TIMEOUT_S
        with open(self._open_lock()) as lock:
            while self._version(db) < FORMAT_VERSION:
                if _try_to_lock(lock.fileno()):
                    self._next_format(db)
                elif time.monotonic() > deadline:
                    raise _in_use()
                else:
                    time.sleep(0.02)

    def _next_format(self, db: sqlite3.Connection) -> None:
        version = self._version(db)
        if version == 0:
            create_tables(db, APPLICATION_ID)
        elif version < FORMAT_VERSION:
            migrate(db, FORMAT_VERSION)

    def _open_lock(self) -> int:
        """A file of its own: closing a second handle on the store would drop SQLite's locks."""
        try:
            return os.open(f"{self.path}-lock", os.O_RDONLY | os.O_CREAT, 0o600)
        except OSError as error:
            raise RecorderError(f"Cannot write beside {self.path}: {error.strerror}. Choose another --db.") from None

    def _not_ours(self) -> RecorderError:
        return RecorderError(f"{self.path} is not a recorder store. Choose another file with --db.")

    def explain(self, error: sqlite3.Error) -> RecorderError:
        """A failure of SQLite, as a line for the user."""
        name = getattr(error, "sqlite_errorname", "")
        if name == "SQLITE_NOTADB":
            return self._not_ours()
        if name == "SQLITE_FULL":
            return RecorderError(f"The disk that holds {self.path} is full. Free some space, then try again.")
        if name.startswith("SQLITE_READONLY"):
            return RecorderError(f"The store {self.path} is read-only. Make it writable, or choose another with --db.")
        return RecorderError(f"The store {self.path} cannot be used: {error}. Check it, or choose another with --db.")

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """All or nothing. Takes the write lock at once, since upgrading a read fails without waiting. May be nested."""
        with self._write_lock:
            if self.db.in_transaction:
                yield self.db
                return
            try:
                self.db.execute("BEGIN IMMEDIATE")
                yield self.db
                self.db.execute("COMMIT")
                self.writes += 1
            except sqlite3.OperationalError as error:
                raise self.explain(error) from error
            finally:
                if self.db.in_transaction:
                    self.db.execute("ROLLBACK")

    @property
    def files(self) -> list[Path]:
        """The store's own files, which are never part of a workspace."""
        return [Path(f"{self.path}{suffix}") for suffix in ("", "-wal", "-shm", "-lock")]

    @contextmanager
    def keeping_blobs(self, *, alone: bool = False) -> Iterator[None]:
        """Held while blobs are stored that no session refers to yet. Deleting takes it `alone`."""
        with open(self._open_lock()) as lock:
            if not alone:
                fcntl.flock(lock, fcntl.LOCK_SH)
            elif not _try_to_lock(lock.fileno()):
                raise _in_use()
            yield

    @contextmanager
    def closed(self) -> Iterator[None]:
        self.close()
        try:
            yield
        finally:
            self._connections = {}

    def close(self) -> None:
        for db in list(self._connections.values()):
            db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _try_to_lock(lock: int) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _in_use() -> RecorderError:
    return RecorderError("A run is writing to this store. Try again when it has ended.")
