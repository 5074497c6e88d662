"""Gather the files of each conversation: the main one and its sub-agents'."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from recorder.agents.aider.log_chat import chat_id, split_chats
from recorder.agents.parsing.json_text import load_json
from recorder.importing.common import imported_id, require_within_limit
from recorder.importing.recognising import LogFile, recognise
from recorder.store.opencode_database import read_conversations


class Part(NamedTuple):
    """One file of a native log. It is read only if the store does not have as much of it."""

    size: int
    read: Callable[[], bytes]

    @classmethod
    def of(cls, data: bytes) -> Part:
        return cls(len(data), lambda: data)


class NativeConversation(NamedTuple):
    source: Path
    log_format: str
    native_id: str
    parts: dict[str, Part]

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts.values())

    @property
    def key(self) -> tuple[str, str]:
        return self.log_format, self.native_id

    @property
    def session_id(self) -> str:
        return imported_id(*self.key)


def from_files(given: list[LogFile], look_around: Iterable[LogFile]) -> Iterator[NativeConversation]:
    """The other files of the conversations in `look_around` are looked for where their CLI keeps them."""
    nearby = _recognised({path for file in look_around for path in _nearby(file)} - {file.path for file in given})
    parents = {(file.log_format, file.id): file.parent for file in nearby + given}
    families: dict[tuple[str, str], list[LogFile]] = defaultdict(list)
    for file in given:
        families[file.log_format, _root(file, parents)].append(file)
    known = {(file.log_format, file.id) for file in given}
    for file in nearby:
        if (file.log_format, file.id) not in known and (key := (file.log_format, _root(file, parents))) in families:
            families[key].append(file)
    for (log_format, native_id), files in families.items():
        # Of several copies of a file, the largest has grown furthest.
        sized = sorted((file.path.stat().st_size, file.id, file.path) for file in files)
        parts = {_part_name(id): Part(size, path.read_bytes) for size, id, path in sized}
        main = next((file for file in files if file.parent is None), files[0])
        yield NativeConversation(main.path, log_format, native_id, parts)


def _part_name(native_id: str) -> str:
    return re.sub(r"[^\w-]", "_", native_id)[:200] + ".json"


def _root(file: LogFile, parents: dict[tuple[str, str], str | None]) -> str:
    line = [file.id, file.parent]
    while (latest := line[-1]) is not None and latest not in line[:-1]:
        line.append(parents.get((file.log_format, latest)))
    return line[-2] or file.id


def _nearby(file: LogFile) -> Iterable[Path]:
    folder = file.path.parent
    if file.log_format == "claude":
        return [*file.path.with_suffix("").glob("subagents/**/*.jsonl"), *folder.glob("agent-*.jsonl")]
    if file.log_format == "gemini":
        return (folder / _part_name(file.id)).with_suffix("").glob("*.json*")
    if file.log_format == "codex":
        dated = re.search(r"/\d{4}/\d\d/\d\d$", folder.absolute().as_posix())
        found = folder.absolute().parents[2].glob("*/*/*/rollout-*.jsonl") if dated else folder.glob("rollout-*.jsonl")
        return [path for path in found if path.name > file.path.name]
    is_export = file.log_format == "opencode" and file.parent is None
    return folder.glob("*.json") if is_export or file.log_format == "cline" else []


def _recognised(paths: Iterable[Path]) -> list[LogFile]:
    files = []
    for path in sorted(paths):
        with suppress(OSError):  # nobody asked for these files
            if path.is_file() and (file := recognise(path)):
                files.append(file)
    return files


def from_aider_history(path: Path) -> Iterator[NativeConversation]:
    require_within_limit(path, path.stat().st_size)
    for chat in split_chats(path.read_text("utf-8-sig", errors="replace")):
        yield NativeConversation(path, "aider", chat_id(chat) or "", {"chat.md": Part.of(chat.encode())})


def from_opencode_database(path: Path) -> Iterator[NativeConversation]:
    for session_id, rows in read_conversations(path):
        data = json.dumps(rows, default=partial(bytes.decode, errors="replace")).encode()
        yield NativeConversation(path, "opencode", session_id, {"opencode.json": Part.of(data)})


def is_opencode_storage(folder: Path) -> bool:
    """Before it had a database, Opencode kept a file for each session, message and part."""
    return all((folder / name).is_dir() for name in ("session", "message", "part"))


def from_opencode_storage(folder: Path) -> Iterator[NativeConversation]:
    def read(files: Iterable[Path]) -> dict[str, object]:
        return {file.stem: load_json(file.read_bytes()) for file in sorted(files)}

    for session_id, info in read(folder.glob("session/*/ses_*.json")).items():
        messages = [
            {"info": message, "parts": list(read((folder / "part" / message_id).glob("*.json")).values())}
            for message_id, message in read((folder / "message" / session_id).glob("*.json")).items()
        ]
        parent = info.get("parentID") if isinstance(info, dict) else None
        export = Part.of(json.dumps({"info": info, "messages": messages}).encode())
        yield NativeConversation(folder, "opencode", str(parent or session_id), {_part_name(session_id): export})
