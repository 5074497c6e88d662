"""People's verdicts and blind votes."""

from recorder.model.score import Rating
from recorder.store.database import Store

_COLUMNS = ("id", "session_id", "other_id", "rater", "rated_at", "verdict", "note")


def add_rating(store: Store, rating: Rating) -> bool:
    """False if a rating with this ID is there already. The sessions that it names must be in the store."""
    row = rating.model_dump(mode="json")
    with store.writing() as db:
        cursor = db.execute(
            f"INSERT OR IGNORE INTO ratings ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))})",
            [row[column] for column in _COLUMNS],
        )
        return cursor.rowcount == 1


def list_ratings(store: Store, session_id: str | None = None) -> list[Rating]:
    """Oldest first: all of them, or those with this session on either side."""
    where, values = ("WHERE session_id = ?1 OR other_id = ?1", [session_id]) if session_id else ("", [])
    rows = store.db.execute(f"SELECT {', '.join(_COLUMNS)} FROM ratings {where}", values)
    ratings = [Rating.model_validate(dict(zip(_COLUMNS, row, strict=True))) for row in rows]
    return sorted(ratings, key=lambda rating: rating.rated_at.timestamp())
