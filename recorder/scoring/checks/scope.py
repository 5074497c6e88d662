"""`scope`: changes may fall only in some files, or in some regions of a starting file."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from recorder.model.score import Score
from recorder.model.task import Check, Region
from recorder.scoring.checks.kind import Broke, CannotRun, Kind
from recorder.scoring.checks.matching import ChangedLine, compiled, line_text, objecting_to, path_matcher, time_limit
from recorder.scoring.kit import Kit
from recorder.scoring.work import Work
from recorder.store.blobs import read_blob
from recorder.workspace.diff import FileDiff, split_lines


def _score(check: Check, work: Work, kit: Kit) -> Score:
    free = path_matcher(tuple(item for item in check.scope or [] if isinstance(item, str)))
    regions: dict[str, list[Region]] = defaultdict(list)
    for item in check.scope or []:
        if isinstance(item, Region):
            regions[item.path.removeprefix("./")].append(item)
    diffs = [diff for diff in work.diffs if not free(diff.path)]
    outside: list[ChangedLine] = []
    with time_limit(check.timeout_sec):
        _require_regions(regions, work, kit)
        for diff in diffs:
            if diff.path in regions and not (diff.before or diff.after):
                raise CannotRun(f"A region needs the starting {diff.path}, which this session does not have.")
            spans = [span for region in regions.get(diff.path, []) if (span := _span(region, diff.old_lines))]
            outside += _outside(diff, spans)
    return objecting_to(outside, "out of scope", "Every change is in scope.")


def _require_regions(regions: dict[str, list[Region]], work: Work, kit: Kit) -> None:
    """A region that matches nothing is a fault of the check, also when the agent left that file alone."""
    start_tree = work.whole.setting.start_tree
    for path, in_file in regions.items():
        if start_tree:
            entry = work.untouched.get(path, kit.tree(start_tree).get(path))
            if not (entry and entry.blob):
                raise Broke(f"A region is in {path}, which is not among the starting files.")
            lines = split_lines(read_blob(work.store, entry.blob))
        else:
            lines = next((diff.old_lines for diff in work.diffs if diff.path == path and diff.before), [])
        for region in in_file:
            if (start_tree or lines) and not _span(region, lines):
                raise Broke(f"No line of the starting {path} matches the region's from = '{region.start}'.")


def _span(region: Region, lines: Sequence[bytes]) -> range | None:
    opens, closes = compiled(region.start).search, region.until and compiled(region.until).search
    start = next((n for n, line in enumerate(lines) if opens(line_text(line))), None)
    if start is None:
        return None
    ends = (n for n in range(start + 1, len(lines)) if closes and closes(line_text(lines[n])))
    return range(start, next(ends, len(lines)))


def _outside(diff: FileDiff, spans: Sequence[range]) -> Iterator[ChangedLine]:
    old, new = diff.old_lines, diff.new_lines
    if not diff.replacements:  # a binary or empty file, or only its mode
        yield diff.path, "removed" if diff.status == "deleted" else "added", 0, b""
    elif not (spans and _keeps_all_else(old, new, spans)):
        for old_start, old_end, new_start, new_end in diff.replacements:
            for n in range(old_start, old_end):
                if not any(n in span for span in spans):
                    yield diff.path, "removed", n + 1, old[n]
            for n in range(new_start, new_end):
                # The starting line that it replaces or, where it replaces none, the one that it follows.
                at = min(old_start + n - new_start, old_end - 1)
                if not any(at in span for span in spans):
                    yield diff.path, "added", n + 1, new[n]


def _keeps_all_else(old: list[bytes], new: list[bytes], spans: Sequence[range]) -> bool:
    """Where lines repeat, a diff may place an edit outside a region although it can be read as one inside."""
    kept, at = [], 0
    for span in sorted(spans, key=lambda span: span.start):
        if span.start >= at:
            kept.append(b"".join(old[at : span.start + 1]))  # with its first line, or the lines before it could grow
        at = max(at, span.stop)
    text, tail = b"".join(new), b"".join(old[at:])
    if not (text.startswith(kept[0]) and text.endswith(b"\n" + tail if tail else b"")):
        return False
    reached = len(kept[0])
    for part in kept[1:]:
        reached = text.find(b"\n" + part, reached - 1)
        if reached < 0:
            return False
        reached += 1 + len(part)
    return reached <= len(text) - len(tail)


KIND = Kind(_score)
