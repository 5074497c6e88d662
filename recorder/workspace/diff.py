"""Line-by-line differences between two states of a file."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

lazy from rapidfuzz.distance import Indel

from recorder.model.files import Entry
from recorder.model.transcript import DescribedEdit, FileSummary
from recorder.store import Store
from recorder.store.blobs import blob_size, read_blob
from recorder.workspace.history import NetChange

CONTEXT_LINES = 3
MAX_TEXT_BYTES = 50_000_000  # a larger file is compared as a whole, like a binary one
_MAX_COMPARISONS = 1 << 30  # matching needs a bit for each pair of lines


class Line(NamedTuple):
    sign: Literal[" ", "+", "-"]
    old: int | None  # line numbers, from 1
    new: int | None
    data: bytes  # with its line ending, if it has one

    @property
    def text(self) -> str:
        return self.data.decode(errors="replace").rstrip("\r\n")


class Hunk(NamedTuple):
    old_start: int  # how many lines precede it
    new_start: int
    lines: list[Line]

    @property
    def header(self) -> str:
        old = sum(line.sign != "+" for line in self.lines)
        new = sum(line.sign != "-" for line in self.lines)
        return f"@@ -{self.old_start + bool(old)},{old} +{self.new_start + bool(new)},{new} @@"


class Replacement(NamedTuple):
    """old[old_start:old_end] became new[new_start:new_end]."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


@dataclass
class FileDiff:
    path: str  # safe to store and show; a name that is not UTF-8 has escapes here
    status: Literal["added", "modified", "deleted"]
    old: bytes = b""
    new: bytes = b""
    before: Entry | None = None  # both are None for an edit that a tool call only describes
    after: Entry | None = None
    unread: bool = False  # too large to compare, or left out of a bundle

    @cached_property
    def binary(self) -> bool:
        return self.unread or b"\0" in self.old[:8000] or b"\0" in self.new[:8000]

    @cached_property
    def old_lines(self) -> list[bytes]:
        return [] if self.binary else split_lines(self.old)

    @cached_property
    def new_lines(self) -> list[bytes]:
        return [] if self.binary else split_lines(self.new)

    @cached_property
    def replacements(self) -> list[Replacement]:
        if not (self.old_lines and self.new_lines):
            whole = Replacement(0, len(self.old_lines), 0, len(self.new_lines))
            return [whole] if any(whole) else []
        numbers: dict[bytes, int] = {}
        old, new = (
            [numbers.setdefault(line, len(numbers)) for line in side] for side in (self.old_lines, self.new_lines)
        )
        replacements, old_at, new_at = [], 0, 0
        for old_start, new_start, size in [*_matches(old, new, 0, 0), (len(old), len(new), 0)]:
            if (old_start, new_start) != (old_at, new_at):
                replacements.append(Replacement(old_at, old_start, new_at, new_start))
            old_at, new_at = old_start + size, new_start + size
        return replacements

    @cached_property
    def hunks(self) -> list[Hunk]:
        groups: list[list[Replacement]] = []
        for replacement in self.replacements:
            if not groups or replacement.old_start - groups[-1][-1].old_end > 2 * CONTEXT_LINES:
                groups.append([])
            groups[-1].append(replacement)
        return [self._hunk(group) for group in groups]

    def _hunk(self, group: list[Replacement]) -> Hunk:
        old, new = self.old_lines, self.new_lines
        lead = min(CONTEXT_LINES, group[0].old_start)
        hunk = Hunk(group[0].old_start - lead, group[0].new_start - lead, [])
        at = hunk.old_start
        for old_start, old_end, new_start, new_end in group:
            hunk.lines.extend(Line(" ", n + 1, n + 1 + new_start - old_start, old[n]) for n in range(at, old_start))
            hunk.lines.extend(Line("-", n + 1, None, old[n]) for n in range(old_start, old_end))
            hunk.lines.extend(Line("+", None, n + 1, new[n]) for n in range(new_start, new_end))
            at = old_end
        trail = range(at, min(at + CONTEXT_LINES, len(old)))
        hunk.lines.extend(Line(" ", n + 1, n + 1 + group[-1].new_end - at, old[n]) for n in trail)
        return hunk

    def unified(self) -> str:
        return "".join(
            f"{hunk.header}\n" + "".join(f"{line.sign}{line.text}\n" for line in hunk.lines) for hunk in self.hunks
        )

    @property
    def summary(self) -> FileSummary:
        added = sum(change.new_end - change.new_start for change in self.replacements)
        removed = sum(change.old_end - change.old_start for change in self.replacements)
        return FileSummary(path=self.path, status=self.status, added=added, removed=removed, binary=self.binary)


def split_lines(content: bytes) -> list[bytes]:
    """At "\\n" only, as git does: a lone "\\r" ends no line."""
    *lines, last = content.split(b"\n")
    return [line + b"\n" for line in lines] + ([last] if last else [])


def _matches(old: Sequence[int], new: Sequence[int], old_at: int, new_at: int) -> Iterator[tuple[int, int, int]]:
    """(old start, new start, size) of each run of common lines."""
    if len(old) * len(new) <= _MAX_COMPARISONS:
        for block in Indel.editops(old, new).as_matching_blocks():
            if block.size:
                yield old_at + block.a, new_at + block.b, block.size
        return
    # Split at a common line near the middle. The diff stays correct, though it may not be the shortest.
    old_cut, new_cut = len(old) // 2, len(new) // 2
    positions = {line: n for n, line in enumerate(new)}
    for n in range(old_cut, old_cut + len(old) // 4):
        if len(new) // 8 < positions.get(old[n], 0) < len(new) * 7 // 8:
            old_cut, new_cut = n, positions[old[n]]
            break
    yield from _matches(old[:old_cut], new[:new_cut], old_at, new_at)
    yield from _matches(old[old_cut:], new[new_cut:], old_at + old_cut, new_at + new_cut)


def shown_path(path: str) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")


def file_diff(store: Store, change: NetChange, max_bytes: int = MAX_TEXT_BYTES) -> FileDiff:
    path, before, after = change
    diff = FileDiff(shown_path(path), "modified", before=before, after=after)
    if not (before and after):
        diff.status = "added" if after else "deleted"
    sizes = [blob_size(store, entry.blob) for entry in (before, after) if entry]
    diff.unread = any(size is None or size > max_bytes for size in sizes)
    if not diff.unread:
        diff.old, diff.new = (read_blob(store, entry.blob) if entry else b"" for entry in (before, after))
    return diff


def described_diff(edit: DescribedEdit) -> FileDiff:
    old, new = (text + "\n" if text and not text.endswith("\n") else text for text in (edit.old, edit.new))
    return FileDiff(edit.path, edit.status, old.encode(), new.encode())


def summarize(parts: Iterable[FileSummary]) -> list[FileSummary]:
    """One for each path, though a path may have several diffs."""
    summaries: dict[str, FileSummary] = {}
    for part in parts:
        if earlier := summaries.get(part.path):
            status = "added" if earlier.status == "added" and part.status != "deleted" else part.status
            counts = {"added": earlier.added + part.added, "removed": earlier.removed + part.removed}
            part = part.model_copy(update={"status": status, **counts})
        summaries[part.path] = part
    return list(summaries.values())
