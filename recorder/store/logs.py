"""The agent's own log of a session."""

from recorder.model.transcript import NativeLog
from recorder.store.blobs import compress, decompress
from recorder.store.database import Store


def save_log(store: Store, session_id: str, log: NativeLog) -> None:
    """A log grows while the agent runs, so a later copy of a part replaces the earlier one."""
    rows = [(session_id, name, len(content), compress(content)) for name, content in log.items()]
    with store.writing() as db:
        db.executemany("INSERT OR REPLACE INTO logs VALUES (?, ?, ?, ?)", rows)


def read_log(store: Store, session_id: str) -> NativeLog:
    rows = store.db.execute("SELECT name, data FROM logs WHERE session_id = ? ORDER BY name", (session_id,))
    return {name: decompress(data) for name, data in rows}


def log_size(store: Store, session_id: str) -> int:
    (size,) = store.db.execute("SELECT coalesce(sum(size), 0) FROM logs WHERE session_id = ?", (session_id,)).fetchone()
    return int(size)
