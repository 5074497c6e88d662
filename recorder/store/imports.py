"""What the store already has of a log that is being imported."""

from recorder.store.database import Store


def log_sizes(store: Store, session_id: str) -> dict[str, int]:
    return dict(store.db.execute("SELECT name, size FROM logs WHERE session_id = ?", (session_id,)))


def recorded_conversations(store: Store) -> set[tuple[str, str]]:
    """The log format and the agent's own ID of each session that was not made from an imported log."""
    query = "SELECT json_extract(setting, '$.log_format'), native_id FROM sessions WHERE origin != 'import'"
    return set(store.db.execute(query))
