"""JSON as logs hold it: after a banner, among other output, or cut short by a kill."""

import codecs
import io
import re
from collections.abc import Iterator

from pydantic_core import from_json, to_json

from recorder.agents.parsing.values import Record, record

CUT_SHORT = "The log ends in the middle of a record; it was read up to there."
HEAD_BYTES = 1 << 16

# JavaScript writes half of a surrogate pair when it shortens a string, and SQLite cannot store one.
_ESCAPES = re.compile(r"\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)", re.IGNORECASE)
_FIRST_OBJECT = re.compile(rb'\{\s*"')
_FIRST_ARRAY = re.compile(rb'\[\s*\{\s*"')


def load_json(data: bytes | str, *, partial: bool = False) -> object:
    """None if it is not JSON. With `partial`, as much as there is of it."""
    try:
        return from_json(data, allow_inf_nan=False, allow_partial=partial, cache_strings="keys")
    except ValueError:
        text = data if isinstance(data, str) else data.decode(errors="replace")
    try:
        mended = _ESCAPES.sub(lambda escape: "\ufffd" if escape[1] else escape[0], text)
        found = from_json(mended, allow_partial=partial)
        return from_json(to_json(found, inf_nan_mode="null"))  # Python writes NaN, which is not JSON
    except ValueError:
        return None


def json_start(data: bytes) -> int:
    """Where the first object, or array of objects, begins: past any byte-order mark and banner."""
    found = _FIRST_OBJECT.search(data)
    if found is None:
        return len(data)
    array = _FIRST_ARRAY.search(data, 0, found.end())
    return (array or found).start()


def json_document(data: bytes, notes: list[str]) -> object:
    data = data[json_start(data) :]
    end = data.rfind(b"]" if data.startswith(b"[") else b"}") + 1  # other output may follow it
    document = load_json(data[:end])
    if document is None and (document := load_json(data, partial=True)) is not None:
        notes.append(CUT_SHORT)
    return document


def json_lines(data: bytes, notes: list[str]) -> Iterator[Record]:
    """The objects of a file that has one on each line. Lines of other output are passed over."""
    damaged, ends_damaged = 0, False
    for line in io.BytesIO(data):
        if line[:1] != b"{" and (line := line.removeprefix(codecs.BOM_UTF8).strip())[:1] != b"{":
            continue
        found = load_json(line)
        ends_damaged = found is None
        damaged += ends_damaged
        if found:
            yield record(found)
    if ends_damaged:
        notes.append(CUT_SHORT)
    if damaged > ends_damaged:
        notes.append(f"Lines of the log that are not valid JSON were passed over: {damaged - ends_damaged}.")


def first_record(data: bytes) -> Record:
    """The first object, or as much of its start as tells one format from another."""
    start = json_start(data)
    head = data[start : start + HEAD_BYTES]
    found = load_json(head.partition(b"\n")[0]) or load_json(head, partial=True)
    return record(found[0] if isinstance(found, list) and found else found)
