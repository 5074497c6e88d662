"""A session's steps. They are derived, so they are replaced as a whole."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from pydantic_core import to_json

from recorder.model.transcript import Fault, Step, ToolKind
from recorder.store.database import Store

_PLAIN = (
    "n", "turn", "kind", "tool", "tool_kind", "ok", "fault", "exit_code", "http_status", "started_s", "duration_s",
    "context_tokens", "subagent", "attribution", "text", "output",
)  # fmt: skip
_AS_JSON = ("arguments", "edits", "files")
_COLUMNS = ", ".join(_PLAIN + _AS_JSON)


class Call(NamedTuple):
    n: int
    tool_kind: ToolKind | None
    fault: Fault | None
    text: str  # of a command that keeps no log, and so has no calls of its own: what it printed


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
    return _read(store, session_id, "1")


def read_outline(store: Store, session_id: str) -> list[Step]:
    """Only the first and last steps, the prompts, those that changed files, and calls that the machine failed."""
    last = "(SELECT max(n) FROM steps WHERE session_id = ?1)"
    return _read(store, session_id, f"n IN (1, {last}) OR kind = 'prompt' OR fault = 'environment' OR files NOT NULL")


def read_calls(store: Store, session_id: str) -> list[Call]:
    """Several times as quick as reading the tool calls as steps."""
    rows = store.db.execute(
        "SELECT n, tool_kind, fault, CASE WHEN tool = 'command' AND arguments IS NULL THEN coalesce(output, '')"
        " ELSE text END FROM steps WHERE session_id = ? AND kind = 'tool' ORDER BY n",
        (session_id,),
    )
    return list(map(Call._make, rows))


def _read(store: Store, session_id: str, condition: str) -> list[Step]:
    steps = []
    query = f"SELECT {_COLUMNS} FROM steps WHERE session_id = ?1 AND ({condition}) ORDER BY n"
    for row in store.db.execute(query, (session_id,)):
        fields = dict(zip(_PLAIN, row, strict=False))
        fields.update({name: json.loads(text) for name, text in zip(_AS_JSON, row[len(_PLAIN) :], strict=True) if text})
        steps.append(Step.model_validate(fields))
    return steps


def count_steps(store: Store, session_id: str) -> int:
    return int(store.db.execute("SELECT count(*) FROM steps WHERE session_id = ?", (session_id,)).fetchone()[0])
