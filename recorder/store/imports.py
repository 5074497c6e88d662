"""What the store already has of a log that is being imported."""

from recorder.store.database import Store


def log_sizes(store: Store, session_id: str) -> dict[str, int]:
    return dict(store.db.execute("SELECT name, size FROM logs WHERE session_id = ?", (session_id,)))


def sessions_by_native_id(store: Store) -> dict[tuple[str, str], str]:
    """The IDs of sessions that were not made from an imported log, by log format and the agent's own ID."""
    rows = store.db.execute(
        "SELECT json_extract(setting, '$.log_format'), native_id, id FROM sessions"
        " WHERE native_id IS NOT NULL AND origin != 'import'"
    )
    return {(log_format, native_id): session_id for log_format, native_id, session_id in rows}
