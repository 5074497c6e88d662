"""A store that lasts for one job."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from recorder.model.scratch import scratch_folder
from recorder.store.database import APPLICATION_ID, FORMAT_VERSION, Store


@contextmanager
def scratch_store(like: Store) -> Iterator[Store]:
    """Empty, with no search index. Copying the tables of an open store is many times quicker than migrating."""
    definitions = like.db.execute(
        "SELECT sql FROM sqlite_master WHERE type IN ('table', 'index') AND name NOT LIKE 'sqlite%'"
        " AND name NOT LIKE 'search%' ORDER BY rowid"
    ).fetchall()
    unsafe_but_quick = "PRAGMA journal_mode=MEMORY; PRAGMA synchronous=OFF"
    with scratch_folder() as folder:
        path = folder / "scratch.db"
        with closing(sqlite3.connect(path)) as db:
            marks = f"PRAGMA application_id={APPLICATION_ID}; PRAGMA user_version={FORMAT_VERSION}"
            tables = "".join(f"{sql};" for (sql,) in definitions)
            db.executescript(f"PRAGMA page_size=16384; {unsafe_but_quick}; BEGIN; {marks}; {tables} COMMIT")
        with Store(path) as store:
            store.db.executescript(unsafe_but_quick)
            yield store
