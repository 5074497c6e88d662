"""The tables of format 1, with which every store begins. Once released they change only through migrations.py."""

import sqlite3

_SESSION = "session_id TEXT NOT NULL REFERENCES sessions(id) ON DELETE CASCADE"

FORMAT_1 = f"""
CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    task TEXT, agent TEXT NOT NULL, agent_version TEXT, model TEXT, scripted INTEGER NOT NULL,
    origin TEXT NOT NULL, status TEXT NOT NULL, started_at TEXT NOT NULL, duration_s REAL,
    exit_code INTEGER, signal INTEGER,
    outcome TEXT, cause TEXT, cause_reason TEXT, cause_step INTEGER,
    first_try INTEGER, corrections INTEGER NOT NULL, correctable INTEGER NOT NULL,
    input_tokens INTEGER, cache_read_tokens INTEGER, cache_write_tokens INTEGER,
    output_tokens INTEGER, reasoning_tokens INTEGER, cost_usd REAL, cost_source TEXT,
    batch TEXT, slot TEXT, task_version TEXT, checks_version TEXT, agent_config TEXT,
    held_out INTEGER NOT NULL, ranked INTEGER NOT NULL, native_id TEXT, imported INTEGER NOT NULL,
    recorded_by TEXT, -- the process, while the session runs
    tags TEXT NOT NULL, measures TEXT NOT NULL, scores TEXT NOT NULL, lineage TEXT, prompt TEXT,
    files TEXT NOT NULL, notes TEXT NOT NULL, redacted_files TEXT NOT NULL, turns TEXT NOT NULL, setting TEXT NOT NULL
);
CREATE INDEX sessions_by_start ON sessions(started_at);
CREATE INDEX sessions_by_task ON sessions(task, started_at);
CREATE INDEX sessions_by_batch ON sessions(batch);

CREATE TABLE blobs (hash TEXT PRIMARY KEY, size INTEGER NOT NULL, data BLOB NOT NULL);

-- Where a credential known at record time lies in a blob. Snapshots stay exact; it is removed on the way out.
CREATE TABLE secret_spans (
    blob TEXT NOT NULL REFERENCES blobs(hash) ON DELETE CASCADE, start INTEGER NOT NULL, end INTEGER NOT NULL,
    PRIMARY KEY (blob, start, end)
) WITHOUT ROWID;

CREATE TABLE terminal (
    {_SESSION}, block INTEGER NOT NULL, started_s REAL NOT NULL, ended_s REAL NOT NULL,
    size INTEGER NOT NULL, data BLOB NOT NULL,
    PRIMARY KEY (session_id, block)
);

CREATE TABLE logs (
    {_SESSION}, name TEXT NOT NULL, size INTEGER NOT NULL, data BLOB NOT NULL,
    PRIMARY KEY (session_id, name)
);

CREATE TABLE changes (
    {_SESSION}, n INTEGER NOT NULL, at_s REAL NOT NULL, turn INTEGER NOT NULL, path BLOB NOT NULL,
    before_mode INTEGER, before_blob TEXT, after_mode INTEGER, after_blob TEXT,
    step INTEGER NOT NULL, shown INTEGER NOT NULL, by_person INTEGER NOT NULL,
    PRIMARY KEY (session_id, n)
) WITHOUT ROWID;

CREATE TABLE steps (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    {_SESSION}, n INTEGER NOT NULL, turn INTEGER NOT NULL, kind TEXT NOT NULL,
    tool TEXT, tool_kind TEXT, ok INTEGER, fault TEXT, exit_code INTEGER, http_status INTEGER,
    started_s REAL, duration_s REAL, context_tokens INTEGER, subagent TEXT, attribution TEXT NOT NULL,
    text TEXT NOT NULL, arguments TEXT, output TEXT, edits TEXT, files TEXT,
    UNIQUE (session_id, n)
);

CREATE TABLE scores (
    id INTEGER PRIMARY KEY,
    {_SESSION}, scored_at TEXT NOT NULL, checks_version TEXT, turn INTEGER, name TEXT NOT NULL,
    value REAL, reason TEXT NOT NULL, inputs TEXT, detail TEXT NOT NULL
);
CREATE INDEX scores_by_session ON scores(session_id);
CREATE INDEX scores_by_inputs ON scores(inputs);

CREATE TABLE ratings (
    id TEXT PRIMARY KEY, {_SESSION}, other_id TEXT REFERENCES sessions(id) ON DELETE CASCADE,
    rater TEXT NOT NULL, rated_at TEXT NOT NULL, verdict TEXT NOT NULL, note TEXT NOT NULL
);
CREATE INDEX ratings_by_session ON ratings(session_id);
CREATE INDEX ratings_by_other ON ratings(other_id);

CREATE TABLE tape (
    {_SESSION}, n INTEGER NOT NULL, started_s REAL NOT NULL, first_token_s REAL, duration_s REAL,
    status INTEGER, detail TEXT NOT NULL, data BLOB NOT NULL,
    PRIMARY KEY (session_id, n)
);

CREATE TABLE batches (id TEXT PRIMARY KEY, started_at TEXT NOT NULL, plan TEXT NOT NULL);

-- What can be worked out again, such as the file times of a recorded folder. Safe to empty.
CREATE TABLE cache (key TEXT PRIMARY KEY, data BLOB NOT NULL)
"""


def create_tables(db: sqlite3.Connection, application_id: int) -> None:
    """In plain SQL, since loading sqlite-utils would take longer than most first commands."""
    # Marked as ours first, so that a store whose creation was cut short is finished rather than refused.
    db.executescript(f"PRAGMA auto_vacuum=INCREMENTAL; PRAGMA application_id={application_id}; PRAGMA journal_mode=WAL")
    db.executescript(f"BEGIN IMMEDIATE; {FORMAT_1}; PRAGMA user_version=1; COMMIT")
