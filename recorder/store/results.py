"""The few figures of each session that a comparison needs, read without building whole sessions."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from pydantic_core import from_json

from recorder.store.database import Store
from recorder.store.sessions import is_abandoned


@dataclass(slots=True)
class SessionResult:
    id: str
    task: str | None
    task_version: str | None
    checks_version: str | None
    agent: str
    agent_version: str | None
    agent_config: str | None
    model: str | None
    scripted: bool
    origin: str
    status: str
    batch: str | None
    slot: str | None
    outcome: str | None
    cause: str | None
    first_try: bool
    corrections: int
    correctable: bool
    held_out: bool
    ranked: bool
    duration_s: float | None
    cost_usd: float | None
    tool_calls: int
    failed_calls: int
    tags: tuple[str, ...]
    checks: tuple[tuple[str, bool], ...]  # those that gave a verdict, and whether they passed
    out_of_scope_lines: int | None  # None where no scope check gave a verdict
    retried: bool = False


_QUERY = """
SELECT id, task, task_version, checks_version, agent, agent_version, agent_config, model, scripted, origin, status,
    batch, slot, outcome, cause, outcome IS 'passed' AND coalesce(first_try, corrections = 0), corrections,
    correctable, held_out, ranked, duration_s, cost_usd,
    coalesce(json_extract(measures, '$.tool_calls'), 0), coalesce(json_extract(measures, '$.failed_calls'), 0),
    tags, scores, recorded_by, started_at
FROM sessions
"""


def read_results(store: Store, ids: Sequence[str] | None = None) -> list[SessionResult]:
    """Oldest first. A session whose recorder died, and an attempt that was retried, are errors."""
    where, values = ("", []) if ids is None else ("WHERE id IN (SELECT value FROM json_each(?))", [json.dumps(ids)])
    # Sorted here, since SQLite would jump about the file to follow its index.
    rows = sorted(store.db.execute(_QUERY + where, values), key=lambda row: row[-1])
    results = []
    latest_attempts: dict[tuple[str, str], SessionResult] = {}
    for row in rows:
        tags, scores, recorded_by, _ = row[-4:]
        result = SessionResult(*row[:-4] + (_tags(tags),) + _verdicts(scores))  # noqa: RUF005
        if result.status == "running" and is_abandoned(recorded_by):
            result.status, result.outcome, result.cause = "interrupted", "error", "interrupted"
        if result.batch and result.slot and result.origin == "run":
            if earlier := latest_attempts.get((result.batch, result.slot)):
                earlier.cause = earlier.cause if earlier.outcome == "error" else "superseded"
                earlier.retried, earlier.status, earlier.outcome = True, "finished", "error"
            latest_attempts[result.batch, result.slot] = result
        results.append(result)
    return results


@lru_cache(maxsize=1024)
def _tags(text: str) -> tuple[str, ...]:
    return tuple(from_json(text))


@lru_cache(maxsize=1024)
def _verdicts(text: str) -> tuple[tuple[tuple[str, bool], ...], int | None]:
    checks = []
    outside: set[tuple[str, str, int]] = set()  # a line that two scope checks flag counts once
    totals = []  # a score lists only so many of its lines
    for name, score in from_json(text).items():
        if score["value"] is None:
            continue
        checks.append((name, score["value"] >= 1))
        if score["kind"] == "scope":
            outside.update((line["path"], line["side"], line["line"]) for line in score["flagged"])
            totals.append(score.get("flagged_total") or 0)
    return tuple(checks), max(len(outside), *totals) if totals else None
