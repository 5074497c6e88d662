"""A session's steps. They are derived, so they are replaced as a whole."""

import json
from collections.abc import Sequence

from pydantic_core import to_json

from recorder.model.transcript import Step
from recorder.store.database import Store

_PLAIN = (
    "n", "turn", "kind", "tool", "tool_kind", "ok", "fault", "exit_code", "http_status", "started_s", "duration_s",
    "context_tokens", "subagent", "attribution", "text", "output",
)  # fmt: skip
_AS_JSON = ("arguments", "edits", "files")
_COLUMNS = ", ".join(_PLAIN + _AS_JSON)


def save_steps(store: Store, session_id: str, steps: Sequence[Step]) -> None:
    rows = [(session_id, *_row(step)) for step in steps]
    with store.writing() as db:
        db.execute("DELETE FROM steps WHERE session_id = ?", (session_id,))
        marks = ", ?" * len(_PLAIN + _AS_JSON)
        db.executemany(f"INSERT INTO steps (session_id, {_COLUMNS}) VALUES (?{marks})", rows)


def _row(step: Step) -> list[object]:
    fields = step.__dict__
    return [fields[name] for name in _PLAIN] + [
        None if fields[name] in (None, []) else to_json(fields[name]).decode() for name in _AS_JSON
    ]


def read_steps(store: Store, session_id: str) -> list[Step]:
    steps = []
    for row in store.db.execute(f"SELECT {_COLUMNS} FROM steps WHERE session_id = ? ORDER BY n", (session_id,)):
        fields = dict(zip(_PLAIN, row, strict=False))
        fields.update({name: json.loads(text) for name, text in zip(_AS_JSON, row[len(_PLAIN) :], strict=True) if text})
        steps.append(Step.model_validate(fields))
    return steps


def count_steps(store: Store, session_id: str) -> int:
    return int(store.db.execute("SELECT count(*) FROM steps WHERE session_id = ?", (session_id,)).fetchone()[0])
