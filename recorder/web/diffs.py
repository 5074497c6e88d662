"""File diffs, ready for a template."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from html import escape
from typing import NamedTuple

from markupsafe import Markup

from recorder.model.score import Score
from recorder.model.transcript import FileSummary
from recorder.web.markup import highlighted_lines, image_url, is_image
from recorder.workspace.diff import FileDiff, Hunk, Line

MAX_LINES_SHOWN = 5_000  # of one file
MAX_LINE_CHARACTERS = 5_000
MAX_IMAGE_BYTES = 5_000_000
MAX_HIGHLIGHTED_FILE = 30_000  # characters; beyond this a file is generated or data
_ROW_CLASSES = {"+": "add", "-": "del", " ": "same"}

# The names of the checks that object, by side and line. Line 0 stands for the whole file.
FileFlags = dict[tuple[str, int], list[str]]


class Image(NamedTuple):
    label: str
    url: str


@dataclass
class ShownDiff:
    summary: FileSummary
    rows: Markup
    numbered: bool  # an edit that a tool call describes has no line numbers
    flagged_by: list[str]
    remarks: list[str] = field(default_factory=list)
    images: list[Image] = field(default_factory=list)


def flags_by_path(scores: Mapping[str, Score]) -> dict[str, FileFlags]:
    flags: dict[str, FileFlags] = {}
    for name, score in scores.items():
        label = "out of scope" if score.kind == "scope" else name
        for line in score.flagged:
            labels = flags.setdefault(line.path, {}).setdefault((line.side, line.line), [])
            if label not in labels:
                labels.append(label)
    return flags


def flags_for_step(diff: FileDiff, totals: Iterable[FileDiff], flags: FileFlags) -> FileFlags:
    """Checks number the lines of the first and the last state. Follow those lines to the states around one step."""
    found: FileFlags = {key: labels for key, labels in flags.items() if key[1] == 0}
    for total in totals:
        for side, here, there in (("added", diff.new, total.new), ("removed", diff.old, total.old)):
            between = FileDiff(diff.path, "modified", there, here).replacements
            for (flagged_side, line), labels in flags.items():
                if flagged_side == side and not any(r.old_start < line <= r.old_end for r in between):
                    shift = next((r.new_end - r.old_end for r in reversed(between) if r.old_end < line), 0)
                    found[side, line + shift] = labels
    return found


class DiffPainter:
    """Highlighting is slow, so each painter spends a fixed allowance on it and leaves what comes later plain."""

    def __init__(self, allowance: int) -> None:
        self._allowance = allowance  # characters

    def show(self, diff: FileDiff, flags: FileFlags | None = None) -> ShownDiff:
        flags = flags or {}
        hunks = list(_first_lines(diff.hunks, MAX_LINES_SHOWN))
        lines = [line for hunk in hunks for line in hunk.lines]
        marked = [_labels(line, flags) for line in lines] if flags else []
        whole_file = [labels for (_, line), labels in flags.items() if line == 0]
        numbered = bool(diff.before or diff.after)
        return ShownDiff(
            summary=diff.summary,
            rows=Markup("".join(self._rows(diff.path, hunks, flags, numbered))),
            numbered=numbered,
            flagged_by=sorted({label for labels in marked + whole_file for label in labels}),
            remarks=list(_remarks(diff, len(lines))),
            images=_images(diff) if numbered and is_image(diff.path) else [],
        )

    def _rows(self, path: str, hunks: list[Hunk], flags: FileFlags, numbered: bool) -> Iterator[str]:
        size = sum(len(line.data) for hunk in hunks for line in hunk.lines)
        highlight = size <= min(self._allowance, MAX_HIGHLIGHTED_FILE)
        self._allowance -= size * highlight
        for hunk in hunks:
            if numbered and hunk.old_start:
                yield '<div class="gap"></div>'
            texts = [_cut(line.text) for line in hunk.lines]
            codes = highlighted_lines(path, texts) if highlight else [escape(text, quote=False) for text in texts]
            earlier: list[str] = []
            for line, code in zip(hunk.lines, codes, strict=True):
                labels = _labels(line, flags) if flags else []
                numbers = f' data-old="{line.old or ""}" data-new="{line.new or ""}"' if numbered else ""
                label = f"<em>{escape(', '.join(labels))}</em>" if labels and labels != earlier else ""
                flagged = " flagged" if labels else ""
                yield f'<div class="{_ROW_CLASSES[line.sign]}{flagged}"{numbers}><code>{label}{code}</code></div>\n'
                earlier = labels


def _labels(line: Line, flags: FileFlags) -> list[str]:
    if line.sign == " ":
        return []
    return flags.get(("added", line.new or 0) if line.sign == "+" else ("removed", line.old or 0), [])


def _cut(text: str) -> str:
    extra = len(text) - MAX_LINE_CHARACTERS
    return f"{text[:MAX_LINE_CHARACTERS]} … {extra:,} more characters" if extra > 0 else text


def _first_lines(hunks: list[Hunk], count: int) -> Iterator[Hunk]:
    for hunk in hunks:
        if count <= 0:
            return
        yield hunk._replace(lines=hunk.lines[:count])
        count -= len(hunk.lines)


def _remarks(diff: FileDiff, lines_shown: int) -> Iterator[str]:
    if diff.before and diff.after and diff.before.mode != diff.after.mode:
        yield f"Mode {diff.before.mode:o} → {diff.after.mode:o}"
    if diff.after and diff.after.is_link:
        yield "A symbolic link"
    if diff.unread:
        yield "Not compared: too large, or left out when it was shared."
    elif diff.binary:
        yield f"Binary: {len(diff.old):,} → {len(diff.new):,} bytes"
    if hidden := sum(len(hunk.lines) for hunk in diff.hunks) - lines_shown:
        yield f"{hidden:,} more lines are not shown. See them with: recorder diff"


def _images(diff: FileDiff) -> list[Image]:
    sides = (("Before", diff.old), ("After", diff.new))
    return [Image(label, image_url(diff.path, data)) for label, data in sides if 0 < len(data) <= MAX_IMAGE_BYTES]
