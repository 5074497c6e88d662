"""What the store already has of a log that is being imported."""

from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

from recorder.store.database import Store

Conversation = tuple[str, str]  # a log format, and the agent's own ID


class Sitting(NamedTuple):
    """A live session, which has only what was said while it lasted."""

    session_id: str
    started_s: float
    ended_s: float


def log_sizes(store: Store, session_id: str) -> dict[str, int]:
    return dict(store.db.execute("SELECT name, size FROM logs WHERE session_id = ?", (session_id,)))


def recorded_conversations(store: Store) -> set[Conversation]:
    """That of each session that was not made from an imported log."""
    query = "SELECT json_extract(setting, '$.log_format'), native_id FROM sessions WHERE origin != 'import'"
    return set(store.db.execute(query))


def live_sittings(store: Store, live_format: str) -> dict[Conversation, set[Sitting]]:
    """The parts of a live session's log are named CONVERSATION/FILE."""
    rows = store.db.execute(
        "SELECT id, agent, native_id, name, started_at, coalesce(duration_s, 9e9) FROM sessions CROSS JOIN logs"
        " ON session_id = id WHERE origin = 'record' AND json_extract(setting, '$.log_format') = ? AND size > 0",
        (live_format,),
    )
    sittings = defaultdict(set)
    for session_id, agent, native_id, part, started_at, duration_s in rows:
        started_s = datetime.fromisoformat(started_at).timestamp()
        for conversation in (native_id, part.partition("/")[0]):
            sittings[agent, conversation].add(Sitting(session_id, started_s, started_s + duration_s))
    return dict(sittings)
