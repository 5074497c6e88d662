"""The plans of batches, and what earlier sessions say about how long one will take."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from recorder.store.database import Store


class Typical(NamedTuple):
    duration_s: float
    cost_usd: float | None


def save_plan(store: Store, batch: str, plan: str) -> None:
    with store.writing() as db:
        db.execute("INSERT OR IGNORE INTO batches VALUES (?, ?, ?)", (batch, datetime.now(UTC).isoformat(), plan))


def saved_plans(store: Store) -> Iterator[str]:
    """Newest first."""
    return (plan for (plan,) in store.db.execute("SELECT plan FROM batches ORDER BY rowid DESC").fetchall())


def typical_sessions(store: Store, task: str) -> dict[tuple[str, str | None], Typical]:
    """The means of this task's judged sessions, by agent and model."""
    rows = store.db.execute(
        "SELECT agent, model, avg(duration_s), avg(cost_usd) FROM sessions"
        " WHERE task = ? AND origin = 'run' AND status = 'finished' AND outcome IS NOT 'error' GROUP BY agent, model",
        (task,),
    )
    return {(agent, model): Typical(duration_s or 0, cost_usd) for agent, model, duration_s, cost_usd in rows}
