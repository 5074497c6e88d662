"""The three shapes of an Opencode session: rows of its database, `opencode export`, and `run --format json`."""

from typing import NamedTuple

from recorder.agents.parsing.json_text import first_record, json_document, json_lines, load_json
from recorder.agents.parsing.values import Record, first_string, record, records, string, unix_time
from recorder.model.transcript import NativeLog


class Message(NamedTuple):
    info: Record
    parts: list[Record]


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
    return sorted(sessions, key=lambda session: session.created_s or 0)


def _from_rows(tables: Record) -> list[NativeSession]:
    sessions = {string(row.get("id")): NativeSession(row, []) for row in records(tables.get("session"))}
    messages = {}
    for row in sorted(records(tables.get("message")), key=_creation_order):
        if session := sessions.get(string(row.get("session_id"))):
            messages[string(row.get("id"))] = message = Message(_data(row), [])
            session.messages.append(message)
    for row in sorted(records(tables.get("part")), key=lambda row: string(row.get("id"))):
        if owner := messages.get(string(row.get("message_id"))):
            owner.parts.append({**_data(row), "time_created": row.get("time_created")})
    return list(sessions.values())


def _creation_order(row: Record) -> tuple[float, str]:
    return unix_time(row.get("time_created")) or 0, string(row.get("id"))


def _data(row: Record) -> Record:
    data = row.get("data")
    return record(load_json(data) if isinstance(data, str) else data)


def _from_stream(data: bytes, notes: list[str]) -> list[NativeSession]:
    notes.append("Opencode's JSON stream has no prompts, model or sub-agents; its database has them.")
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
            messages[message_id] = Message(info, [])
            session.messages.append(messages[message_id])
        messages[message_id].parts.append(part or {"type": event.get("type")})
    return [session]
