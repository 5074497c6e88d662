"""A terminal recording in asciicast v1, v2 or v3, as a session."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import cast

from recorder.agents.parsing.json_text import CUT_SHORT, HEAD_BYTES, first_record, json_document, load_json
from recorder.agents.parsing.values import Record, amount, count, record, string, unix_time
from recorder.deriving import derive_session
from recorder.deriving.steps import steps_without_log
from recorder.importing.common import NoSteps, imported_id, require_within_limit
from recorder.model.credentials import mask
from recorder.model.session import Session, Setting
from recorder.model.terminal import Event, EventKind
from recorder.store import Store
from recorder.store.sessions import has_session, save_session
from recorder.store.terminal import append_events, terminal_extent
from recorder.terminal.masking import StreamMasker

_SIZE = re.compile(r"[1-9]\d{0,3}x[1-9]\d{0,3}")
_EXIT_STATUS = re.compile(r"-?\d{1,9}")
_EVENTS_AT_ONCE = 1000


def import_asciicast(store: Store, path: Path, secrets: list[bytes]) -> Session | None:
    """None if the store has it already."""
    with path.open("rb") as file:
        header = first_record(file.read(HEAD_BYTES))
    session = _new_session(path, header, secrets)
    if has_session(store, session.id):
        return None
    with store.writing():
        save_session(store, session)
        append_events(store, session.id, _masked(_events(path, header, session), secrets))
        size, last_s = terminal_extent(store, session.id)
        if not size:
            raise NoSteps
        session.duration_s = max(last_s, session.duration_s or 0)
        session.steps = steps_without_log(store, session)
        for step in session.steps:
            step.text = " ".join(session.setting.command) or session.agent
            step.ok = None if session.exit_code is None else step.ok
        return derive_session(store, session)


def _new_session(path: Path, header: Record, secrets: list[bytes]) -> Session:
    content = hashlib.sha256(repr(header.get("timestamp")).encode())  # a recording has no ID but what it shows
    with path.open("rb") as file:
        for line in file:
            if (line := line.strip()).startswith((b"[", b'"')) or header.get("version") == 1:
                content.update(line.removeprefix(b"\xef\xbb\xbf"))
    terminal = record(header.get("term"))
    command = mask(string(header.get("command")).encode(), secrets).decode(errors="replace")
    return Session(
        id=imported_id("asciicast", content.hexdigest()),
        agent="asciicast",
        origin="import",
        imported=True,
        started_at=datetime.fromtimestamp(unix_time(header.get("timestamp")) or path.stat().st_mtime, UTC),
        setting=Setting(
            command=[command] if command else [],
            columns=min(count(terminal.get("cols", header.get("width"))) or 80, 9999),
            rows=min(count(terminal.get("rows", header.get("height"))) or 24, 9999),
        ),
    )


def _events(path: Path, header: Record, session: Session) -> Iterator[Event]:
    """Also gives the session what only the events tell: its exit code, its length and whether it is whole."""
    at_s, unknown = 0.0, 0
    for entry in _frames(path, session.notes) if header["version"] == 1 else _lines(path, session.notes):
        if not (type(entry) is list and len(entry) == 3 and (time := amount(entry[0])) is not None):
            unknown += 1
            continue
        at_s = session.duration_s = max(time, at_s) if header["version"] == 2 else round(at_s + time, 6)
        code, data = entry[1], string(entry[2])
        if code in ("o", "i", "m") or (code == "r" and _SIZE.fullmatch(data)):
            yield Event(at_s, cast(EventKind, code), data.encode())
        elif code == "x" and _EXIT_STATUS.fullmatch(str(entry[2])):
            session.exit_code = int(entry[2])
        else:
            unknown += 1
    if unknown:
        session.notes.append(f"Events that are damaged or of unknown types were passed over: {unknown}.")


def _frames(path: Path, notes: list[str]) -> Iterator[object]:
    require_within_limit(path, path.stat().st_size)
    frames = record(json_document(path.read_bytes(), notes)).get("stdout")
    for frame in frames if type(frames) is list else []:
        yield [frame[0], "o", frame[1]] if type(frame) is list and len(frame) == 2 else None


def _lines(path: Path, notes: list[str]) -> Iterator[object]:
    with path.open("rb") as file:
        for line in file:
            if line.lstrip().startswith(b"["):
                entry = load_json(line)
                if entry is None and not line.endswith(b"\n"):
                    notes.append(CUT_SHORT)
                else:
                    yield entry


def _masked(events: Iterable[Event], secrets: list[bytes]) -> Iterator[Event]:
    """Output is masked as one stream, so that a value split between events is found; so are keystrokes."""
    if not secrets:
        yield from events
        return
    maskers = {kind: StreamMasker(secrets) for kind in "rmio"}
    remaining, last, at_s = iter(events), False, 0.0
    while not last:
        batch = list(islice(remaining, _EVENTS_AT_ONCE))
        last = len(batch) < _EVENTS_AT_ONCE
        ready = [
            event
            for kind, masker in maskers.items()
            for event in masker.feed([event for event in batch if event.kind == kind], last=last or kind in "rm")
        ]
        for event in sorted(ready, key=lambda event: event.at_s):
            yield event if event.at_s >= at_s else event._replace(at_s=at_s)  # held back from the batch before
            at_s = max(at_s, event.at_s)
