"""Remove sessions so that nothing of them stays in the store's files."""

from collections.abc import Sequence

from recorder.model.errors import RecorderError
from recorder.store.database import Store
from recorder.store.search import forget_search_index
from recorder.store.sessions import load_session
from recorder.store.transfer import tree_blobs

_WAIT_FOR_READERS_MS = 5000

_KEYS = ("start_tree", "task_files", "outside_tree", "task_spec")  # of a setting, that name a blob
# A batch's plan names starting files too, which resuming it needs.
_NAMED_BLOBS = f"""
SELECT key, atom FROM sessions, json_each(setting) WHERE key IN {_KEYS}
UNION SELECT key, atom FROM batches, json_tree(plan) WHERE key IN {_KEYS}
"""
_CHANGED_BLOBS = "SELECT before_blob FROM changes UNION SELECT after_blob FROM changes"


def delete_sessions(store: Store, references: Sequence[str]) -> list[str]:
    """All or none; returns their full IDs. What they alone referred to is overwritten, and its space given back."""
    with store.keeping_blobs(alone=True):
        (mode,) = store.db.execute("SELECT secure_delete FROM pragma_secure_delete").fetchone()
        store.db.execute("PRAGMA secure_delete=ON")
        try:
            with store.writing():
                ids = _delete_rows(store, references)
                _delete_unused_blobs(store)
            store.db.executescript("PRAGMA incremental_vacuum")
        finally:
            store.db.execute(f"PRAGMA secure_delete={('OFF', 'ON', 'FAST')[mode]}")
        _empty_journal(store)
    return ids


def _delete_rows(store: Store, references: Sequence[str]) -> list[str]:
    sessions = {session.id: session for session in (load_session(store, each, steps=False) for each in references)}
    for session in sessions.values():
        if session.status == "running":
            raise RecorderError(f"Session {session.short_id} is still running. Delete it when it has ended.")
        store.db.execute("DELETE FROM sessions WHERE id = ?", (session.id,))
        store.db.execute(
            "DELETE FROM batches WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM sessions WHERE batch = ?1)",
            (session.batch,),
        )
    store.db.execute("DELETE FROM cache")
    forget_search_index(store)
    return list(sessions)


def _delete_unused_blobs(store: Store) -> None:
    db = store.db
    held = {hash for (hash,) in db.execute("SELECT hash FROM blobs")}
    named = [(key, hash) for key, hash in db.execute(_NAMED_BLOBS) if hash in held]
    used = {hash for _, hash in named} | {hash for (hash,) in db.execute(_CHANGED_BLOBS)}
    used |= tree_blobs(store, (hash for key, hash in named if key != "task_spec"))
    db.executemany("DELETE FROM blobs WHERE hash = ?", ((hash,) for hash in held - used))


def _empty_journal(store: Store) -> None:
    """The write-ahead log holds the pages as they were, and cannot be emptied under a reader."""
    (usual,) = store.db.execute("PRAGMA busy_timeout").fetchone()
    store.db.execute(f"PRAGMA busy_timeout={_WAIT_FOR_READERS_MS}")
    try:
        (busy, *_) = store.db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    finally:
        store.db.execute(f"PRAGMA busy_timeout={usual}")
    if busy:
        raise RecorderError(
            "The sessions are deleted, but another program is reading the store, so their bytes are still on disk. "
            "They go when that program closes it."
        )
