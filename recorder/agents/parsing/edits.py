"""The edits that a tool call describes."""

import re
from collections.abc import Iterator
from typing import Literal

from recorder.agents.parsing.tools import PATH_KEYS, relative
from recorder.agents.parsing.values import Record, first_string, records
from recorder.model.transcript import DescribedEdit

_OLD_KEYS = ("old_string", "oldString", "oldText", "old_text", "old_str")
_NEW_KEYS = ("new_string", "newString", "newText", "new_text", "new_str", "new_source")
_PATCHED_FILE = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+)$", re.MULTILINE)
_MOVED_TO = re.compile(r"\s*\*\*\* Move to: (.+)")
_STATUS: dict[str, Literal["added", "modified", "deleted"]] = {
    "Add": "added",
    "Update": "modified",
    "Delete": "deleted",
}
_SEARCH, _DIVIDER, _REPLACE = map(re.compile, (r"[<-]{5,9} SEARCH>?\s*", r"={5,9}\s*", r"[>+]{5,9} REPLACE\s*"))


def described_edits(arguments: Record, cwd: str | None) -> list[DescribedEdit]:
    path = relative(first_string(arguments, *PATH_KEYS), cwd)
    if not path:
        return patch_edits(first_string(arguments, "patchText", "patch", "input"), cwd)
    if blocks := first_string(arguments, "diff"):
        return [DescribedEdit(path=path, old=old, new=new) for _, old, new in replace_blocks(blocks)]
    if "content" in arguments or "file_text" in arguments:
        return [DescribedEdit(path=path, status="added", new=first_string(arguments, "content", "file_text"))]
    pairs = [
        (first_string(edit, *_OLD_KEYS), first_string(edit, *_NEW_KEYS))
        for edit in records(arguments.get("edits")) or [arguments]
    ]
    inserts = "insert_line" in arguments or "new_source" in arguments
    return [
        DescribedEdit(path=path, status="modified" if old or inserts else "added", old=old, new=new)
        for old, new in pairs
        if old or new
    ]


def patch_edits(patch: str, cwd: str | None) -> list[DescribedEdit]:
    """From the `*** Begin Patch` format of OpenAI's models."""
    edits = []
    parts = _PATCHED_FILE.split(patch)
    for verb, name, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        path = relative(name.strip(), cwd)
        if moved := _MOVED_TO.match(body):
            edits.append(DescribedEdit(path=path, status="deleted"))
            path = relative(moved[1].strip(), cwd)
        for old, new in list(_hunks(body)) or [("", "")]:
            edits.append(DescribedEdit(path=path, status=_STATUS[verb], old=old, new=new))
    return edits


def _hunks(diff: str) -> Iterator[tuple[str, str]]:
    """The text before and after each `@@` part of one file's diff."""
    for hunk in re.split(r"^@@.*$", diff, flags=re.MULTILINE):
        lines = [line for line in hunk.split("\n") if line[:1] in (" ", "-", "+")]
        old = "".join(line[1:] + "\n" for line in lines if line[0] != "+")
        new = "".join(line[1:] + "\n" for line in lines if line[0] != "-")
        if old != new:
            yield old, new


def replace_blocks(text: str) -> Iterator[tuple[str, str, str]]:
    """Each SEARCH/REPLACE block: the line above it that may name a file, the old text and the new."""
    above = ""
    sides: list[list[str]] = []
    for line in text.split("\n"):
        if not sides and _SEARCH.fullmatch(line):
            sides = [[]]
        elif len(sides) == 1 and _DIVIDER.fullmatch(line):
            sides.append([])
        elif len(sides) == 2 and _REPLACE.fullmatch(line):
            yield above, "".join(sides[0]), "".join(sides[1])
            above, sides = "", []
        elif sides:
            sides[-1].append(line + "\n")
        elif line.strip() and not line.startswith("```"):
            above = line.strip()
