"""Sessions with chosen results, written straight to a store."""

import itertools
from datetime import UTC, datetime, timedelta

from recorder.model.measures import Measures
from recorder.model.score import FlaggedLine, Score
from recorder.model.session import Contender, Session
from recorder.model.transcript import Usage
from recorder.store.sessions import new_id, save_session

_clock = itertools.count()
_RESULTS = {
    "p": {"outcome": "passed", "first_try": True},
    "c": {"outcome": "passed", "first_try": False, "corrections": 1},
    "f": {"outcome": "failed", "first_try": False, "cause": "checks"},
    "e": {"outcome": "error", "cause": "rate_limit"},
    "u": {},
}


def add(store, contender, task, results, *, cost=None, calls=(0, 0), **fields):
    """A session for each letter: passed, passed once corrected, failed, error, unscored. Returns their IDs."""
    ids = [new_id() for _ in results]
    with store.writing():
        for id, letter in zip(ids, results, strict=True):
            session = Session(
                id=id,
                task=task,
                **dict(Contender.parse(contender)),
                started_at=datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=next(_clock)),
                usage=Usage(cost_usd=cost),
                measures=Measures(tool_calls=calls[0], failed_calls=calls[1]),
                **(_RESULTS[letter] | fields),
            )
            save_session(store, session)
    return ids


def add_suite(store, contender, results, prefix="task", **fields):
    """`results` has a word for each task."""
    return [add(store, contender, f"{prefix}-{n}", word, **fields) for n, word in enumerate(results.split(), 1)]


def scope(lines):
    flagged = [FlaggedLine(path="a.toml", side="added", line=n + 1, text="x = 1") for n in range(lines)]
    return {"in-scope": Score(value=float(not lines), kind="scope", required=False, flagged=flagged)}


def add_demo(store):
    shared = {"scripted": True, "cost": 0.0123, "duration_s": 4.2, "calls": (5, 0)}
    add(store, "opencode:scripted/invents-syntax", "project-card", "c", scores=scope(0), **shared)
    add(store, "opencode:scripted/overreach", "project-card", "p", scores=scope(14), **shared)
    add(store, "opencode:scripted/tidy", "project-card", "p", scores=scope(0), **shared)
