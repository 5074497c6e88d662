"""Read conversations from a database of Opencode's. It also holds logins, so only three tables are ever touched."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from recorder.model.errors import RecorderError
from recorder.store.database import sqlite_uri

Rows = list[dict[str, Any]]

_FAMILY = """
with recursive family(id) as (
    select :root union select session.id from session join family on session.parent_id = family.id
)
"""


def _connect(path: Path, options: str = "") -> closing[sqlite3.Connection]:
    connection = sqlite3.connect(f"{sqlite_uri(path.resolve())}?mode=ro{options}", uri=True)
    connection.text_factory = lambda data: data.decode(errors="replace")
    connection.row_factory = sqlite3.Row
    return closing(connection)


def main_sessions(path: Path, options: str = "", updated_since: float = 0) -> Rows:
    """The rows of the sessions that are no sub-agent's, oldest first. Empty until Opencode has made its tables."""
    if not path.exists():
        return []
    with _connect(path, options) as connection:
        tables = {row["name"] for row in connection.execute("select name from sqlite_master")}
        if not {"session", "message", "part"} <= tables:
            return []
        query = "select * from session where parent_id is null and time_updated >= ? order by time_created"
        return list(map(dict, connection.execute(query, [int(updated_since * 1000)])))


def conversation_rows(path: Path, session_id: str, options: str = "") -> dict[str, Rows]:
    """The rows of one session and its sub-agents, by table, as they were at one moment."""
    with _connect(path, options) as connection:
        connection.execute("begin")

        def rows(table: str, column: str) -> Rows:
            query = f"{_FAMILY} select * from {table} where {column} in family order by time_created, id"
            return list(map(dict, connection.execute(query, {"root": session_id})))

        return {
            "session": rows("session", "id"),
            "message": rows("message", "session_id"),
            "part": rows("part", "session_id"),
        }


def read_conversations(path: Path) -> Iterator[tuple[str, dict[str, Rows]]]:
    """Each main session's ID and rows. Even a reader makes SQLite write beside the file, unless it is told not to."""
    if not Path(f"{path.resolve()}-wal").exists():
        options = "&immutable=1"
    else:
        options = "&readonly_shm=1" if Path(f"{path.resolve()}-shm").exists() else ""
    try:
        sessions = main_sessions(path, options)
        if not sessions:
            raise RecorderError(f"{path} is a database with no sessions of Opencode's. Give the agent's session files.")
        for session in sessions:
            yield str(session["id"]), conversation_rows(path, session["id"], options)
    except sqlite3.Error as error:
        raise RecorderError(f"{path} cannot be read as Opencode's database: {error}. Import a whole copy.") from None
