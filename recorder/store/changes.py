"""The changes to a session's workspace."""

import os
from collections.abc import Sequence

from recorder.model.files import Change, Entry
from recorder.store.database import Store


def append_changes(store: Store, session_id: str, changes: Sequence[Change]) -> None:
    with store.writing() as db:
        (count,) = db.execute("SELECT coalesce(max(n), 0) FROM changes WHERE session_id = ?", (session_id,)).fetchone()
        db.executemany(
            "INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                (
                    session_id, n, change.at_s, change.turn, os.fsencode(change.path),
                    *(change.before or (None, None)), *(change.after or (None, None)),
                    change.step, change.shown, change.by_person,
                )
                for n, change in enumerate(changes, count + 1)
            ),
        )  # fmt: skip


def read_changes(store: Store, session_id: str) -> list[Change]:
    rows = store.db.execute(
        "SELECT at_s, turn, path, before_mode, before_blob, after_mode, after_blob, step, shown, by_person"
        " FROM changes WHERE session_id = ? ORDER BY n",
        (session_id,),
    )
    return [
        Change(
            at_s,
            turn,
            os.fsdecode(path),
            None if before_mode is None else Entry(before_mode, before_blob),
            None if after_mode is None else Entry(after_mode, after_blob),
            step,
            bool(shown),
            bool(by_person),
        )
        for at_s, turn, path, before_mode, before_blob, after_mode, after_blob, step, shown, by_person in rows
    ]


def save_attribution(store: Store, session_id: str, changes: Sequence[Change]) -> None:
    """Replace what was derived about the changes, which come as read_changes gave them."""
    with store.writing() as db:
        db.executemany(
            "UPDATE changes SET step = ?, shown = ?, by_person = ? WHERE session_id = ? AND n = ?",
            ((change.step, change.shown, change.by_person, session_id, n) for n, change in enumerate(changes, 1)),
        )
