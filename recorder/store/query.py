"""The user's own SQL. It can only read."""

import sqlite3
from collections.abc import Iterator
from typing import Any, NamedTuple

from recorder.model.errors import RecorderError
from recorder.store.database import Store


class Rows(NamedTuple):
    columns: list[str]
    rows: Iterator[tuple[Any, ...]]


def query(store: Store, sql: str) -> Rows:
    db = store.read_only_connection()
    db.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # attaching, or VACUUM INTO, would write a file
    try:
        cursor = db.execute(sql)
    except sqlite3.Error as error:
        raise _refusal(db, error) from None
    return Rows([column[0] for column in cursor.description or []], _rows(db, cursor))


def _rows(db: sqlite3.Connection, cursor: sqlite3.Cursor) -> Iterator[tuple[Any, ...]]:
    try:
        yield from cursor
    except sqlite3.Error as error:
        raise _refusal(db, error) from None
    finally:
        db.close()


def _refusal(db: sqlite3.Connection, error: sqlite3.Error) -> RecorderError:
    if "readonly" in str(error) or "attached" in str(error):
        return RecorderError("`sql` only reads. To remove sessions, use: recorder delete")
    tables = db.execute(
        "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'search%' AND name NOT LIKE '%sqlite%'"
    )
    return RecorderError(f"The query failed: {error}. The tables are: {', '.join(name for (name,) in tables)}.")
