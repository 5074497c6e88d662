"""Every score that a session has had. The latest ones are also kept with the session itself."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from recorder.model.score import Score
from recorder.store.database import Store


class ScoreRecord(NamedTuple):
    scored_at: datetime
    checks_version: str | None
    turn: int | None  # None for a session whose prompts we did not send
    name: str
    inputs: str | None  # a hash of all that the result depends on; None if it is never to be reused
    score: Score


def append_scores(store: Store, session_id: str, records: Iterable[ScoreRecord]) -> None:
    with store.writing() as db:
        db.executemany(
            "INSERT INTO scores (session_id, scored_at, checks_version, turn, name, value, reason, inputs, detail)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                (
                    session_id, scored_at.isoformat(timespec="microseconds"), version, turn, name,
                    score.value, score.reason, inputs, score.model_dump_json(exclude_defaults=True),
                )
                for scored_at, version, turn, name, inputs, score in records
            ),
        )  # fmt: skip


def score_history(store: Store, session_id: str) -> list[ScoreRecord]:
    """Oldest first."""
    rows = store.db.execute(
        "SELECT scored_at, checks_version, turn, name, inputs, detail FROM scores WHERE session_id = ? ORDER BY id",
        (session_id,),
    )
    return [
        ScoreRecord(datetime.fromisoformat(scored_at), version, turn, name, inputs, Score.model_validate_json(detail))
        for scored_at, version, turn, name, inputs, detail in rows
    ]
