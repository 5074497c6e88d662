"""A person's verdict on one session, and their vote between two."""

import getpass
import os
from datetime import UTC, datetime
from typing import Literal

from recorder.model.score import Rating
from recorder.store import Store
from recorder.store.ratings import add_rating
from recorder.store.sessions import new_id, resolve_id
from recorder.terminal.text import plain_text


def rater_name(given: str | None = None) -> str:
    return plain_text(given or os.environ.get("RECORDER_RATER") or getpass.getuser())


def rate(
    store: Store,
    session: str,
    verdict: Literal["good", "bad", "better", "tie"],
    *,
    other: str | None = None,
    note: str = "",
    rater: str | None = None,
) -> Rating:
    """`better` and `tie` set the session against `other`."""
    rating = Rating(
        id=new_id(),
        session_id=resolve_id(store, session),
        other_id=other and resolve_id(store, other),
        rater=rater_name(rater),
        rated_at=datetime.now(UTC),
        verdict=verdict,
        note=plain_text(note).strip(),
    )
    add_rating(store, rating)
    return rating
