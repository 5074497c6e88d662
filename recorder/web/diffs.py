"""File diffs, ready for a template."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from html import escape
from itertools import groupby, pairwise, takewhile
from typing import NamedTuple

from markupsafe import Markup

from recorder.model.figures import size
from recorder.model.score import Score
from recorder.store import Store
from recorder.web.markup import escaped_lines, highlighted_lines, image_url, is_image, with_mark
from recorder.web.templating import render
from recorder.workspace.diff import FileDiff, Hunk, Line, file_diff
from recorder.workspace.history import NetChange

MAX_LINES_SHOWN = 5_000  # of one file
MAX_LINE_CHARACTERS = 5_000
MAX_FILE_BYTES = 5_000_000
MAX_DIFFS = 3_000  # of one painter, as are the next three
MAX_READ_BYTES = 200_000_000
MAX_HTML_CHARACTERS = 20_000_000
HIGHLIGHTED_CHARACTERS = 300_000
_WORDS = re.compile(r"\w+|.")
_ROW_CLASSES = {"+": "add", "-": "del", " ": "same"}

# The names of the checks that object, by side and line. Line 0 stands for the whole file.
FileFlags = dict[tuple[str, int], list[str]]


class ShownDiff(NamedTuple):
    path: str
    html: Markup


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


def read_diffs(store: Store, changes: Iterable[NetChange]) -> Iterator[FileDiff]:
    return (file_diff(store, change, MAX_FILE_BYTES) for change in changes)


class DiffPainter:
    """Works within allowances, so that no session is too large for a page. `hide` must keep line breaks."""

    def __init__(
        self,
        *,
        most: int = MAX_DIFFS,
        highlighted: int = HIGHLIGHTED_CHARACTERS,
        hide: Callable[[bytes], bytes] = bytes,
    ) -> None:
        self._diffs_left, self._bytes_left, self._characters_left = most, MAX_READ_BYTES, MAX_HTML_CHARACTERS
        self._highlighted_left = highlighted  # what comes later is left plain
        self._hide = hide

    def fitting(self, diffs: Iterable[FileDiff]) -> Iterator[FileDiff]:
        """Those that there is still room to show. The others are not read."""
        remaining = iter(diffs)
        while min(self._diffs_left, self._bytes_left, self._characters_left) > 0 and (diff := next(remaining, None)):
            yield diff

    def show(self, diff: FileDiff, flags: FileFlags | None = None) -> ShownDiff:
        flags = flags or {}
        hunks = list(_first_lines(diff.hunks, MAX_LINES_SHOWN))
        marked = [_labels(line, flags) for hunk in hunks for line in hunk.lines] if flags else []
        whole_file = [labels for (_, line), labels in flags.items() if line == 0]
        numbered = bool(diff.before or diff.after)  # an edit that a tool call describes has no place in its file
        html = render(
            "diff.html",
            diff=diff,
            path=self._hide(diff.path.encode()).decode(),
            rows=Markup('<div class="gap"></div>'.join(self._rows(diff.path, hunk, flags, numbered) for hunk in hunks)),
            numbered=numbered,
            flagged_by=sorted({label for labels in marked + whole_file for label in labels}),
            remarks=list(_remarks(diff, sum(len(hunk.lines) for hunk in hunks))),
            images=_images(diff, self._hide) if numbered and is_image(diff.path) else [],
        )
        self._diffs_left -= 1
        self._bytes_left -= len(diff.old) + len(diff.new)
        self._characters_left -= len(html)
        return ShownDiff(diff.path, html)

    def _rows(self, path: str, hunk: Hunk, flags: FileFlags, numbered: bool) -> str:
        """Built here and not in the template, since a page may have a million of them."""
        text = self._hide(b"\n".join([line.data.rstrip(b"\r\n") for line in hunk.lines])).decode(errors="replace")
        if len(text) > MAX_LINE_CHARACTERS:
            text = "\n".join(map(_cut, text.split("\n")))
        if len(text) <= self._highlighted_left:
            self._highlighted_left -= len(text)
            codes = highlighted_lines(path, text)
            for at, start, end in _changed_words(hunk, text.split("\n")):
                codes[at] = with_mark(codes[at], start, end)
        else:
            codes = escaped_lines(text)
        classes = [_ROW_CLASSES[line.sign] for line in hunk.lines]
        earlier: list[str] = []
        for at, line in enumerate(hunk.lines if flags else []):
            if labels := _labels(line, flags):
                classes[at] += " flagged"
                codes[at] = f"<em>{escape(', '.join(labels))}</em>" * (labels != earlier) + codes[at]
            earlier = labels
        rows = zip(classes, hunk.lines, codes, strict=True)
        if not numbered:
            return "".join([f'<div class="{kind}"><code>{code}</code></div>\n' for kind, _, code in rows])
        return "".join(
            f'<div class="{kind}" data-old="{line.old or ""}" data-new="{line.new or ""}"><code>{code}</code></div>\n'
            for kind, line, code in rows
        )


def _changed_words(hunk: Hunk, texts: list[str]) -> Iterator[tuple[int, int, int]]:
    """(row, start, end) of what differs within lines that were replaced one for one and stayed alike."""
    runs = [(sign, list(rows)) for sign, rows in groupby(range(len(texts)), key=lambda at: hunk.lines[at].sign)]
    for (sign, removed), (next_sign, added) in pairwise(runs):
        if sign + next_sign != "-+" or len(removed) != len(added):
            continue
        for rows in zip(removed, added, strict=True):
            sides = [_WORDS.findall(texts[at]) for at in rows]
            head = _common_start(*sides)
            tail = _common_start(*(side[len(head) :][::-1] for side in sides))
            if 3 * len("".join([*head, *tail]).strip()) >= min(len(texts[at].strip()) for at in rows):
                yield from ((at, len("".join(head)), len(texts[at]) - len("".join(tail))) for at in rows)


def _common_start(one: list[str], other: list[str]) -> list[str]:
    return [word for word, _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))]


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
        yield f"Not compared: larger than {size(MAX_FILE_BYTES)}, or left out when it was shared."
    elif diff.binary:
        yield f"Binary: {len(diff.old):,} → {len(diff.new):,} bytes"
    if hidden := sum(len(hunk.lines) for hunk in diff.hunks) - lines_shown:
        yield f"{hidden:,} more lines are not shown. See them with: recorder diff"


def _images(diff: FileDiff, hide: Callable[[bytes], bytes]) -> list[tuple[str, str]]:
    sides = (("Before", diff.old), ("After", diff.new))
    return [(label, image_url(diff.path, data if diff.binary else hide(data))) for label, data in sides if data]
