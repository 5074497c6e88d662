"""A session's rows as they are stored, for moving them without unpacking them."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal

from recorder.store.database import Store

Table = Literal["terminal", "logs", "changes", "steps", "scores", "tape"]
Row = dict[str, Any]  # without the session's ID and any row number of the store's own

_ORDER: dict[Table, str] = {
    "terminal": "block",
    "logs": "name",
    "changes": "n",
    "steps": "n",
    "scores": "id",
    "tape": "n",
}
TABLES = tuple(_ORDER)


def _columns(store: Store, table: Table) -> list[str]:
    query = "SELECT name FROM pragma_table_info(?) WHERE name NOT IN ('id', 'session_id')"
    return [name for (name,) in store.db.execute(query, (table,))]


def read_rows(store: Store, table: Table, session_id: str) -> Iterator[Row]:
    columns = _columns(store, table)
    query = f"SELECT {', '.join(columns)} FROM {table} WHERE session_id = ? ORDER BY {_ORDER[table]}"
    return (dict(zip(columns, values, strict=True)) for values in store.db.execute(query, (session_id,)))


def write_rows(store: Store, table: Table, session_id: str, rows: Iterable[Mapping[str, Any]]) -> None:
    columns = _columns(store, table)
    with store.writing() as db:
        db.executemany(
            f"INSERT INTO {table} (session_id, {', '.join(columns)}) VALUES (?{', ?' * len(columns)})",
            ([session_id, *(row.get(column) for column in columns)] for row in rows),
        )


def has_rows(store: Store, table: Table, session_id: str) -> bool:
    return store.db.execute(f"SELECT 1 FROM {table} WHERE session_id = ?", (session_id,)).fetchone() is not None


@contextmanager
def snapshot(store: Store) -> Iterator[None]:
    """Within it, reads see the store as it was at the first, whatever other processes write."""
    store.db.execute("SAVEPOINT snapshot")
    try:
        yield
    finally:
        store.db.execute("RELEASE snapshot")
