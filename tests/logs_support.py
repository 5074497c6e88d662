"""Logs that the real CLIs wrote while playing scripts, with their vendors' prompts taken out."""

import json
import sqlite3
from pathlib import Path

from recorder.agents.logs import parse_log
from recorder.model.transcript import TOKEN_KINDS, total_usage

SAMPLES = Path(__file__).parent / "agents" / "logs" / "samples"


def native_log(pattern):
    """The files that match, and those in folders that match."""
    paths = [path for found in sorted(SAMPLES.glob(pattern)) for path in [found, *sorted(found.rglob("*"))]]
    assert paths, pattern
    return {path.name: path.read_bytes() for path in paths if path.is_file() and not path.name.endswith(".meta.json")}


def parsed(pattern):
    return parse_log(pattern.partition("/")[0], native_log(pattern))


def tokens(transcript):
    usage = total_usage(request.usage for request in transcript.requests)
    return tuple(getattr(usage, kind) for kind in TOKEN_KINDS)


def calls(transcript):
    return [step for step in transcript.steps if step.kind == "tool"]


def prompts(transcript):
    return [step.text for step in transcript.steps if step.kind == "prompt" and not step.subagent]


def lines_of(name):
    return [json.loads(line) for line in (SAMPLES / name).read_text().splitlines()]


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def opencode_database(path):
    """An open connection to a database with Opencode's schema, one session and a login."""
    db = sqlite3.connect(path, isolation_level=None)
    db.executescript("PRAGMA journal_mode=WAL;" + (SAMPLES / "opencode/db-schema.sql").read_text())
    db.executescript("CREATE TABLE credential (value); INSERT INTO credential VALUES ('a-login-that-must-stay-there')")
    for table, rows in json.loads((SAMPLES / "opencode/db-rows.json").read_text()).items():
        for row in rows:
            db.execute(
                f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", list(row.values())
            )
    return db
