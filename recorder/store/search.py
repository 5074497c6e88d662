"""The full-text index of steps. It is made on first use, holds no text of its own, and can be dropped at any time."""

import heapq
import json
from collections.abc import Callable, Iterator
from typing import NamedTuple

from recorder.store.database import Store

_BATCH = 5000  # steps indexed in one transaction, so that a session being recorded is never kept waiting long
_ID_BITS = 31
# An entry's key holds its session's start above the step's ID, so the index itself is in order of time.
_KEY = f"(CAST(strftime('%s', sessions.started_at) AS INTEGER) << {_ID_BITS}) | steps.id"
_SELECT = f"""
SELECT {_KEY} AS key, session_id, n, kind, tool, text, arguments, output,
    steps.files IS NOT NULL AND attribution != 'described'
FROM steps JOIN sessions ON sessions.id = session_id
"""


class StepText(NamedTuple):
    key: int  # larger for a later session, and for a later step of one session
    session_id: str
    n: int
    kind: str
    tool: str | None
    text: str
    arguments_json: str | None
    output: str | None
    has_snapshots: bool

    @property
    def arguments(self) -> str:
        """Their values as plain text, where a line break is not a backslash and an n."""
        return "\n".join(_strings(json.loads(self.arguments_json))) if self.arguments_json else ""


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def forget_search_index(store: Store) -> None:
    """Call when deleting sessions: the index would go on holding their words."""
    with store.writing() as db:
        db.execute("DROP TABLE IF EXISTS search_index")
        db.execute("DROP TABLE IF EXISTS search_state")


def _state(store: Store) -> tuple[int, int]:
    """The highest ID of a step in the index, and how many entries it has. IDs are never used again."""
    if not store.db.execute("SELECT 1 FROM sqlite_master WHERE name = 'search_state'").fetchone():
        return 0, 0
    last_step, entries = store.db.execute("SELECT last_step, entries FROM search_state").fetchone()
    return last_step, entries


def unindexed_steps(store: Store) -> int:
    (count,) = store.db.execute("SELECT count(*) FROM steps WHERE id > ?", (_state(store)[0],)).fetchone()
    return int(count)


def update_index(store: Store, words: Callable[[StepText], str]) -> None:
    if not (missing := unindexed_steps(store)):
        return
    # Steps that were derived again leave entries behind, which match nothing but take up room.
    _, entries = _state(store)
    if entries % _BATCH + missing >= _BATCH:  # only now and then, since counting reads a large store through
        (live,) = store.db.execute("SELECT count(*) FROM steps").fetchone()
        if entries > 2 * (live - missing) + _BATCH:
            forget_search_index(store)
    while _index_batch(store, words):
        pass


def _index_batch(store: Store, words: Callable[[StepText], str]) -> bool:
    state = _state(store)
    rows = store.db.execute(f"{_SELECT} WHERE steps.id > ? ORDER BY steps.id LIMIT {_BATCH}", (state[0],))
    entries, size = [], 0
    for step in map(StepText._make, rows):
        entries.append((step.key, words(step)))
        if (size := size + len(entries[-1][1])) > 20_000_000:
            break
    rows.close()
    if not entries:
        return False
    last_step = _step_id(entries[-1][0])
    with store.writing() as db:
        (still_there,) = db.execute(
            "SELECT count(*) FROM steps WHERE id > ? AND id <= ?", (state[0], last_step)
        ).fetchone()
        if _state(store) != state or still_there != len(entries):  # another process indexed or deleted meanwhile
            return True
        db.execute(
            "CREATE VIRTUAL TABLE IF NOT EXISTS search_index USING fts5"
            "(words, content='', columnsize=0, tokenize='unicode61 remove_diacritics 0')"
        )
        db.execute("CREATE TABLE IF NOT EXISTS search_state AS SELECT 0 AS last_step, 0 AS entries")
        db.executemany("INSERT INTO search_index (rowid, words) VALUES (?, ?)", sorted(entries))
        db.execute("UPDATE search_state SET last_step = ?, entries = entries + ?", (last_step, len(entries)))
    return True


def _step_id(key: int) -> int:
    return key & ((1 << _ID_BITS) - 1)


def steps_with_phrase(store: Store, phrase: str, fragment: str) -> Iterator[StepText]:
    """Newest first: the steps that have the words of `phrase`, and those not yet indexed that may have `fragment`."""
    last_step, _ = _state(store)
    return heapq.merge(
        _look_up(store, phrase) if last_step else [], steps_with_fragment(store, fragment, last_step), reverse=True
    )


def _look_up(store: Store, phrase: str) -> Iterator[StepText]:
    quoted = '"' + phrase.replace('"', " ") + '"' + ("*" if phrase[-1].isalnum() else "")
    keys = store.db.execute("SELECT rowid FROM search_index WHERE search_index MATCH ? ORDER BY rowid DESC", (quoted,))
    return _read(store, keys)


def steps_with_fragment(store: Store, fragment: str, after: int = 0) -> Iterator[StepText]:
    """Newest first, without the index. `fragment` is letters and digits. Any step that changed files is among them."""
    # A few steps are found by their IDs and sorted. All are read session by session, only as far as they are wanted.
    tables = "steps CROSS JOIN sessions" if after else "sessions CROSS JOIN steps"
    keys = store.db.execute(
        f"SELECT {_KEY} FROM {tables} ON sessions.id = session_id WHERE steps.id > ?1 AND"
        " (text LIKE ?2 OR arguments LIKE ?2 OR output LIKE ?2 OR steps.files IS NOT NULL)"
        " ORDER BY started_at DESC, steps.id DESC",
        (after, f"%{fragment}%"),
    )
    return _read(store, keys)


def _read(store: Store, keys: Iterator[tuple[int]]) -> Iterator[StepText]:
    for (key,) in keys:
        if row := store.db.execute(f"{_SELECT} WHERE steps.id = ?", (_step_id(key),)).fetchone():
            yield StepText._make(row)
