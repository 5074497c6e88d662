"""Tell from its content what a file holds, and which conversation it belongs to."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from recorder.agents.aider.log_chat import START
from recorder.agents.claude.log import is_subagent_file
from recorder.agents.codex.header import parent_thread, thread_header
from recorder.agents.parsing.json_text import HEAD_BYTES, first_record, json_document, json_lines, load_json
from recorder.agents.parsing.values import Record, first_string, record, records, string

# Formats where one file is not one part of one conversation.
ASCIICAST, AIDER_HISTORY, OPENCODE_DATABASE = "asciicast", "aider", "opencode database"

_AIDER = re.compile(rf"^(?:\ufeff)?{START}\d", re.MULTILINE)
_CLAUDE_KEYS = {"parentUuid", "leafUuid", "isSnapshotUpdate"}


class LogFile(NamedTuple):
    path: Path
    log_format: str
    id: str = ""  # the same in every copy of this file, however far it has grown
    parent: str | None = None  # the ID of the conversation that it is a part of, as a sub-agent's file is


class _Start(NamedTuple):
    path: Path
    head: bytes
    first: Record


def recognise(path: Path) -> LogFile | None:
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    if head.startswith(b"SQLite format 3\0"):
        return LogFile(path, OPENCODE_DATABASE)
    if _AIDER.search(head[:1000].decode(errors="replace")):
        return LogFile(path, AIDER_HISTORY)
    for n, first in enumerate(_first_records(head)):
        if n == 0 and _is_cast_header(first):
            return LogFile(path, ASCIICAST)
        for test in _TESTS:
            if found := test(_Start(path, head, first)):
                return found
    return None


def why_unrecognised(path: Path) -> str:
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    if not head.strip():
        return "is empty"
    if re.match(rb'\s*\{\s*"', head) and not first_record(head):
        return "is not valid JSON"
    return "is not a session in a format that recorder reads"


def _first_records(head: bytes) -> Iterator[Record]:
    """A later one tells the format if the log opens with a record that we do not know."""
    yield first_record(head)
    yield from json_lines(b"\n".join(head.split(b"\n", 10)[1:10]), [])


def _is_cast_header(first: Record) -> bool:
    return first.get("version") in (1, 2, 3) and ("width" in first or "term" in first)


def _opencode(start: _Start) -> LogFile | None:
    path, _, first = start
    info = record(first.get("info")) or next(iter(records(first.get("session"))), {})
    if (session_id := string(info.get("id"))).startswith("ses_"):
        return LogFile(path, "opencode", session_id, first_string(info, "parentID", "parent_id") or None)
    if string(first.get("sessionID")) and "timestamp" in first:  # each turn's stream is a file of its own
        return LogFile(path, "opencode", f"stream-{first['timestamp']}", first["sessionID"])
    return None


def _codex(start: _Start) -> LogFile | None:
    path, _, first = start
    if first.get("type") == "session_meta" or {"id", "timestamp", "instructions"} <= first.keys():
        header = thread_header(first)
        thread_id = string(header.get("id")) or path.stem
        if record(header.get("history_base")).get("thread_id") == thread_id:  # it goes on here after a rewind
            return LogFile(path, "codex", f"{thread_id}.{string(header.get('timestamp'))}", thread_id)
        return LogFile(path, "codex", thread_id, parent_thread(header))
    return None


def _gemini(start: _Start) -> LogFile | None:
    path, _, first = start
    if "projectHash" in first and (session_id := string(first.get("sessionId"))):
        return LogFile(path, "gemini", session_id, path.parent.name if first.get("kind") == "subagent" else None)
    return None


def _pi(start: _Start) -> LogFile | None:
    path, head, first = start
    if first.get("type") == "session" and "cwd" in first and (session_id := string(first.get("id"))):
        # What it prints under `--mode json` has the same header, and would pass for a longer copy of the session.
        is_stream = any(line.get("type") == "agent_start" for line in _first_records(head))
        return None if is_stream else LogFile(path, "pi", session_id)
    return None


def _cline(start: _Start) -> LogFile | None:
    path, _, first = start
    session_id = first_string(first, "sessionId", "session_id")
    if session_id and "updated_at" in first and "agent" in first:
        if first["agent"] == "lead":
            return LogFile(path, "cline", session_id)
        return LogFile(
            path, "cline", session_id, session_id.partition("__")[0] if "__" in session_id else path.parent.name
        )
    if session_id and "workspace_root" in first:
        return LogFile(path, "cline", f"{session_id}.manifest", session_id)
    if first.get("type") == "say" and "ts" in first:
        return LogFile(path, "cline", f"task-{first['ts']}")
    return None


def _claude(start: _Start) -> LogFile | None:
    path, head, first = start
    if not (first.keys() & _CLAUDE_KEYS or {"type", "sessionId"} <= first.keys()):
        return None
    # The last line's, since a resumed session may begin with lines copied from another.
    session_id = _last_value(_tail(path), "sessionId") or _last_value(head, "sessionId") or path.stem
    if is_subagent_file(head):
        return LogFile(path, "claude", f"agent-{string(first.get('agentId')) or path.stem}", session_id)
    return LogFile(path, "claude", session_id)


def _tail(path: Path) -> bytes:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - HEAD_BYTES, 0))
        return file.read()


def _last_value(lines: bytes, key: str) -> str | None:
    values = (string(record(load_json(line)).get(key)) for line in reversed(lines.split(b"\n")))
    return next(filter(None, values), None)


def _atif(start: _Start) -> LogFile | None:
    path, _, first = start
    if not (string(first.get("schema_version")).startswith("ATIF") or "name" in record(first.get("agent"))):
        return None
    trajectory = record(json_document(path.read_bytes(), []))
    if "steps" not in trajectory:
        return None
    # IDs are optional here, and may be shared. Two runs of one task begin alike, unless their steps have times.
    steps = records(trajectory["steps"])
    telling = steps[:2] if any(step.get("timestamp") for step in steps[:2]) else steps
    identity = [*map(trajectory.get, ("session_id", "trajectory_id", "agent")), telling]
    return LogFile(path, "atif", hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest())


_TESTS: list[Callable[[_Start], LogFile | None]] = [_opencode, _codex, _gemini, _pi, _cline, _claude, _atif]
