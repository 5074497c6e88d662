"""The three shapes of an Opencode session: rows of its database, `opencode export`, and `run --format json`."""

from collections import defaultdict
from typing import NamedTuple

from recorder.agents.parsing.json_text import first_record, json_document, json_lines, load_json
from recorder.agents.parsing.values import Record, first_string, record, records, string, unix_time
from recorder.model.transcript import NativeLog


class Message(NamedTuple):
    info: Record
    parts: list[Record]

    @property
    def created_s(self) -> float | None:
        return unix_time(record(self.info.get("time")).get("created"))


class NativeSession(NamedTuple):
    info: Record
    messages: list[Message]

    @property
    def id(self) -> str:
        return string(self.info.get("id"))

    @property
    def parent(self) -> str | None:
        return first_string(self.info, "parent_id", "parentID") or None

    @property
    def created_s(self) -> float | None:
        return unix_time(self.info.get("time_created") or record(self.info.get("time")).get("created"))


def read_sessions(log: NativeLog, notes: list[str]) -> list[NativeSession]:
    """Oldest first."""
    sessions = []
    for data in log.values():
        if "sessionID" in first_record(data):
            sessions += _from_stream(data, notes)
        elif "info" in (document := record(json_document(data, notes))):
            messages = records(document.get("messages"))
            parsed = [Message(record(message.get("info")), records(message.get("parts"))) for message in messages]
            sessions.append(NativeSession(record(document["info"]), parsed))
        else:
            sessions += _from_rows(document)
    copies: dict[str, list[NativeSession]] = defaultdict(list)
    for session in sessions:
        copies[session.id].append(session)
    merged = [_merged(each) for each in copies.values()]
    if any(len(session.info) == 1 for session in merged):
        notes.append("Opencode's JSON stream has no prompts, model or sub-agents; its database has them.")
    return sorted(merged, key=lambda session: session.created_s or 0)


def _merged(copies: list[NativeSession]) -> NativeSession:
    """One session may have been imported in several shapes, or as a stream for each turn."""
    if len(copies) == 1:
        return copies[0]
    info = max((copy.info for copy in copies), key=len)
    messages: dict[object, Message] = {}
    for message in sorted((message for copy in copies for message in copy.messages), key=_completeness):
        if (key := string(message.info.get("id"))) or len(info) == 1:  # a stream's errors have no ID
            messages[key or id(message)] = message
    return NativeSession(info, sorted(messages.values(), key=lambda message: message.created_s or 0))


def _completeness(message: Message) -> tuple[int, int]:
    return len(message.parts), len(message.info)


def _from_rows(tables: Record) -> list[NativeSession]:
    sessions = {string(row.get("id")): NativeSession(row, []) for row in records(tables.get("session"))}
    messages = {}
    for row in sorted(records(tables.get("message")), key=_creation_order):
        if session := sessions.get(string(row.get("session_id"))):
            messages[string(row.get("id"))] = message = Message({**_data(row), "id": row.get("id")}, [])
            session.messages.append(message)
    for row in sorted(records(tables.get("part")), key=lambda row: string(row.get("id"))):
        if (owner := messages.get(string(row.get("message_id")))) and (part := _data(row)):
            owner.parts.append({**part, "time_created": row.get("time_created")})
    return list(sessions.values())


def _creation_order(row: Record) -> tuple[float, str]:
    return unix_time(row.get("time_created")) or 0, string(row.get("id"))


def _data(row: Record) -> Record:
    data = row.get("data")
    return record(load_json(data) if isinstance(data, str) else data)


def _from_stream(data: bytes, notes: list[str]) -> list[NativeSession]:
    session = NativeSession({}, [])
    messages: dict[str, Message] = {}
    for event in json_lines(data, notes):
        session.info.setdefault("id", event.get("sessionID"))
        part = record(event.get("part"))
        info = {"role": "assistant", "time": {"created": event.get("timestamp")}}
        if event.get("type") == "error":
            session.messages.append(Message({**info, "error": event.get("error")}, []))
            continue
        message_id = string(part.get("messageID"))
        if message_id not in messages:
            messages[message_id] = Message({**info, "id": message_id}, [])
            session.messages.append(messages[message_id])
        messages[message_id].parts.append(part or {"type": event.get("type")})
    return [session]
