"""Damaged logs give a session or a refusal, never a crash. RECORDER_LONG_TESTS=1 tries many more."""

import json
import random

import pytest

from recorder.agents.logs import parse_log
from recorder.agents.prices import priced
from recorder.importing import import_paths
from recorder.model.transcript import Transcript
from recorder.sharing.atif import to_atif
from recorder.store.sessions import load_session
from tests.conftest import LONG
from tests.logs_support import SAMPLES, native_log
from tests.support import write_files

ROUNDS = 1500 if LONG else 25
ODD = [None, True, -1, 0, 1.5, 10**30, 1e308, "", "\ud83d", "\0", "../x", "0001-01-01", "9999-12-31T23:59:59-23:00",
       [], [None], [[]], [{}], {}, {"type": []}, {"": {}}]  # fmt: skip
LOGS = ["opencode/db-rows.json", "opencode/subagent-export-*", "opencode/tool-errors.jsonl", "claude/session.jsonl",
        "claude/delegating", "claude/retried", "codex/session-code-mode.jsonl", "codex/delegating", "codex/faults",
        "codex/refused", "gemini/delegating", "gemini/refused", "cline/delegating", "cline/faults", "cline/refused",
        "pi/faults", "aider/two-turns", "atif", "cline task", "asciicast"]  # fmt: skip


def sample(name, store):
    if name == "atif":
        (session,) = import_paths(store, [SAMPLES / "claude/delegating"]).sessions
        trajectory = to_atif(load_session(store, session.id)) | {"session_id": "elsewhere"}
        return {"trajectory.json": json.dumps(trajectory).encode()}
    if name == "cline task":
        said = {
            "text": "Go",
            "api_req_started": '{"tokensIn": 5}',
            "tool": '{"tool": "newFileCreated", "path": "a"}',
            "command": "ls",
        }
        messages = [{"ts": 1_760_000_000_000, "type": "say", "say": say, "text": text} for say, text in said.items()]
        return {"ui_messages.json": json.dumps(messages * 2).encode()}
    if name == "asciicast":
        return {
            "1.cast": b'{"version": 1, "width": 80, "height": 24, "command": "a", "stdout": [[0.5, "a"], [1, "b"]]}',
            "3.cast": b'{"version": 3, "term": {"cols": 8, "rows": 2}, "timestamp": 1760000000}\n[1, "o", "a"]\n'
            b'[1, "r", "9x9"]\n[1, "m", "b"]\n[0, "x", "1"]\n',
        }
    return native_log(name)


def altered(value, rng, rate):
    if rng.random() < rate:
        return rng.choice(ODD)
    if isinstance(value, dict):
        return {key: altered(item, rng, rate) for key, item in value.items() if rng.random() > rate / 2}
    if isinstance(value, list):
        return [altered(item, rng, rate) for item in value]
    if isinstance(value, str) and value.startswith('{"') and value.endswith("}") and (inner := _loaded(value)):
        return json.dumps(altered(inner, rng, rate))
    return value


def _loaded(text):
    try:
        return json.loads(text)
    except ValueError:
        return None


def damaged(data, rng):
    rate = rng.choice([0.003, 0.03, 0.15])
    lines = [data] if _loaded(data) else data.split(b"\n")
    lines = [json.dumps(altered(found, rng, rate)).encode() if (found := _loaded(line)) else line for line in lines]
    for _ in range(rng.choice([0, 0, 3])):
        lines.insert(rng.randrange(len(lines)), rng.choice(lines))
        lines.pop(rng.randrange(len(lines)))
    result = bytearray(b"\n".join(lines))
    for _ in range(rng.choice([0, 0, 4]) if result else 0):
        result[rng.randrange(len(result))] = rng.randrange(256)
    return bytes(result[: rng.choice([None, None, rng.randint(0, len(result))])])


@pytest.mark.parametrize("name", LOGS)
def test_damaged_logs(name, store, tmp_path):
    rng, log = random.Random(name), sample(name, store)
    imported = 0
    for round in range(ROUNDS):
        files = {file: damaged(data, rng) for file, data in log.items()}
        if name != "asciicast":
            transcript = parse_log(name.replace(" ", "/").partition("/")[0], files)
            assert (
                Transcript.model_validate_json(transcript.model_dump_json(warnings="error")).steps == transcript.steps
            )
            assert (priced(transcript.requests, transcript.model).cost_usd or 0) >= 0
        store.db.execute("DELETE FROM sessions")
        result = import_paths(store, [write_files(tmp_path / str(round), files)])
        assert result.sessions or result.refused
        for session in result.sessions:
            json.dumps(to_atif(load_session(store, session.id)), allow_nan=False)
            imported += 1
    assert imported


@pytest.mark.timeout(60)
@pytest.mark.parametrize("log_format", ["opencode", "claude", "codex", "gemini", "cline", "pi", "aider", "atif"])
def test_nothing_and_nonsense(log_format):
    assert parse_log(log_format, {}).steps == []
    for data in (
        b"",
        b"\0" * 10**6,
        b'{"a":' * 10**5,
        b"[" * 10**6,
        b"{" + b" " * 10**6,
        b'a="' * 10**5,
        b"> " * 10**5,
    ):
        assert parse_log(log_format, dict.fromkeys(["chat.md", "opencode.log"], data)).steps == []
