"""Saving, finding and listing sessions."""

import json
import os
import secrets
import socket
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC
from typing import Any

lazy import psutil

from recorder.model.errors import RecorderError
from recorder.model.session import Session
from recorder.model.transcript import TOKEN_KINDS
from recorder.store.database import Store
from recorder.store.steps import read_steps
from recorder.store.terminal import terminal_extent

_AS_JSON = ("tags", "measures", "scores", "lineage", "files", "notes", "redacted_files", "turns", "setting")
_USAGE = {**{f"{kind}_tokens": kind for kind in TOKEN_KINDS}, "cost_usd": "cost_usd", "cost_source": "cost_source"}
_NEWEST_FIRST = "ORDER BY started_at DESC, rowid DESC"


def new_id() -> str:
    return secrets.token_hex(12)


def save_session(store: Store, session: Session) -> None:
    """Add the session or bring it up to date. Its steps are saved apart, by save_steps."""
    row = session.summary()
    usage = row.pop("usage")
    row.update({column: usage[name] for column, name in _USAGE.items()})
    row.update({name: json.dumps(row[name], ensure_ascii=False) for name in _AS_JSON if row[name] is not None})
    # Always the same width, so that the text sorts as the time does.
    row["started_at"] = session.started_at.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")
    row["recorded_by"] = _process_name(os.getpid()) if session.status == "running" else None
    updates = ", ".join(f"{column} = excluded.{column}" for column in row if column != "id")
    with store.writing() as db:
        db.execute(
            f"INSERT INTO sessions ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
            f" ON CONFLICT (id) DO UPDATE SET {updates}",
            list(row.values()),
        )


def has_session(store: Store, session_id: str) -> bool:
    return store.db.execute("SELECT 1 FROM sessions WHERE id = ?", (session_id,)).fetchone() is not None


def resolve_id(store: Store, reference: str) -> str:
    """The full ID for a unique prefix, or for `last`."""
    prefix = reference.strip().lower()
    if prefix == "last":
        query, values = f"SELECT id FROM sessions {_NEWEST_FIRST} LIMIT 1", []
    else:
        query, values = "SELECT id FROM sessions WHERE id >= ?1 AND id < ?1 || '~' ORDER BY id LIMIT 6", [prefix]
    found: list[str] = [id for (id,) in store.db.execute(query, values)] if prefix.isalnum() else []
    if not found and prefix == "last":
        raise RecorderError(f"The store {store.path} has no sessions yet. Make some with: recorder demo")
    if not found:
        raise RecorderError(f"No session's ID starts with {reference!r}. See them with: recorder list")
    if len(found) > 1 and found[0] != prefix:
        shown = ", ".join(id[:12] for id in found[:5]) + (", ..." if len(found) > 5 else "")
        raise RecorderError(f"Several sessions' IDs start with {reference!r}: {shown}. Give more characters.")
    return found[0]


def load_session(store: Store, reference: str, *, steps: bool = True) -> Session:
    (session,) = _select(store, "WHERE id = :id", {"id": resolve_id(store, reference)})
    if steps:
        session.steps = read_steps(store, session.id)
    return session


def list_sessions(
    store: Store,
    *,
    task: str | None = None,
    agent: str | None = None,
    model: str | None = None,
    outcome: str | None = None,
    batch: str | None = None,
    limit: int | None = None,
    offset: int = 0,
) -> list[Session]:
    """Newest first, without steps."""
    wanted = {"task": task, "agent": agent, "model": model, "outcome": outcome, "batch": batch}
    return list(each_session(store, wanted, limit, offset))


def each_session(
    store: Store, wanted: Mapping[str, str | None], limit: int | None = None, offset: int = 0
) -> Iterator[Session]:
    """As `list_sessions`, one at a time. `wanted` has a value, or None for any, for some columns of ours."""
    filters = {column: value for column, value in wanted.items() if value is not None}
    tests = {column: f"{column} = :{column}" for column in filters}
    if filters.get("outcome") == "error":  # the row of a session whose recorder died does not say so
        running = store.db.execute("SELECT id, recorded_by FROM sessions WHERE status = 'running'")
        filters["abandoned"] = json.dumps([id for id, recorded_by in running if is_abandoned(recorded_by)])
        tests["outcome"] = "(outcome = :outcome OR id IN (SELECT value FROM json_each(:abandoned)))"
    clause = f"WHERE {' AND '.join(tests.values()) or 'true'} {_NEWEST_FIRST} LIMIT :limit OFFSET :offset"
    return _select(store, clause, {**filters, "limit": -1 if limit is None else limit, "offset": offset})


def values_in_use(store: Store, columns: Sequence[str]) -> dict[str, list[str]]:
    """For each of these columns of ours, the values that some session has, sorted."""
    rows = store.db.execute(f"SELECT DISTINCT {', '.join(columns)} FROM sessions").fetchall()
    return {column: sorted({row[at] for row in rows} - {None}) for at, column in enumerate(columns)}


def _select(store: Store, clause: str, values: Mapping[str, object]) -> Iterator[Session]:
    cursor = store.db.execute(f"SELECT * FROM sessions {clause}", values)
    columns = [column[0] for column in cursor.description]
    for cells in cursor:
        row: dict[str, Any] = dict(zip(columns, cells, strict=True))
        row["usage"] = {name: row[column] for column, name in _USAGE.items()}
        row.update({name: json.loads(row[name]) for name in _AS_JSON if row[name] is not None})
        if row["status"] == "running" and is_abandoned(row["recorded_by"]):
            row.update(
                status="interrupted",
                outcome="error",
                cause="interrupted",
                cause_reason="The recorder was stopped before the session ended.",
                duration_s=max(terminal_extent(store, row["id"])[1], row["duration_s"] or 0),
            )
        yield Session.model_validate(row)


def is_abandoned(recorded_by: str) -> bool:
    """Whether the process that was recording is gone. One on another machine is taken to be alive."""
    host, pid, _ = recorded_by.rsplit(" ", 2)
    return host == socket.gethostname() and _process_name(int(pid)) != recorded_by


def _process_name(pid: int) -> str | None:
    try:
        process = psutil.Process(pid)
        if process.status() == psutil.STATUS_ZOMBIE:
            return None
        # With the start time, counted from boot, so that a later process with the same number is not mistaken for it.
        return f"{socket.gethostname()} {pid} {process.create_time() - psutil.boot_time():.1f}"
    except psutil.Error:
        return None
