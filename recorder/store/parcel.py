"""Take in everything that a parcel, a store sent by another machine, holds."""

from recorder.store.database import Store
from recorder.store.rows import TABLES
from recorder.store.sessions import list_sessions, save_session
from recorder.store.transfer import copy_blobs, copy_rows


def merge_parcel(parcel: Store, store: Store) -> None:
    """A session that the store has already is brought to the parcel's state; its ratings stay."""
    with store.writing() as db:
        copy_blobs(parcel, store, [hash for (hash,) in parcel.db.execute("SELECT hash FROM blobs")])
        for session in list_sessions(parcel):
            save_session(store, session)
            for table in TABLES:
                db.execute(f"DELETE FROM {table} WHERE session_id = ?", (session.id,))
                copy_rows(parcel, store, table, session.id)
