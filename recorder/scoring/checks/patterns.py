"""`forbid` and `require`: a pattern over the lines that the agent added."""

from recorder.model.score import Score
from recorder.model.task import Check
from recorder.scoring.checks.kind import Broke, CannotRun, Kind
from recorder.scoring.checks.matching import ChangedLine, compiled, line_text, objecting_to, path_matcher, time_limit
from recorder.scoring.kit import Kit
from recorder.scoring.work import Work

LONGEST_FAIR_LINE = 2000  # bytes; a pattern that stalls on a line no longer than this is itself at fault


class _Stalled(Exception):
    """On a line so long that the agent is to blame."""


def _matching_lines(check: Check, work: Work) -> list[ChangedLine]:
    """If time runs out, those found so far. Long lines come last, so that none can be added to hide a match."""
    search = compiled(getattr(check, check.kind)).search
    wanted = path_matcher(tuple(["**"] if check.paths is None else check.paths))
    diffs = [diff for diff in work.diffs if wanted(diff.path) and diff.status != "deleted"]
    if work.whole.imported and (absent := next((diff.path for diff in diffs if diff.unread), None)):
        raise CannotRun(f"The content of {absent} did not come with the session.")
    added: list[ChangedLine] = [
        (diff.path, "added", n + 1, diff.new_lines[n])
        for diff in diffs
        for replacement in diff.replacements
        for n in range(replacement.new_start, replacement.new_end)
    ]
    found, line = [], None
    try:
        with time_limit(check.timeout_sec):
            for line in sorted(added, key=lambda line: len(line[3])):
                if search(line_text(line[3])):
                    found.append(line)
    except Broke:
        if not found and line and len(line[3]) > LONGEST_FAIR_LINE:
            raise _Stalled(f"{line[0]}:{line[2]} is too long to be searched: {len(line[3]):,} bytes.") from None
        if not found:
            raise
    return sorted(found)


def _score(check: Check, work: Work, kit: Kit) -> Score:
    try:
        lines = _matching_lines(check, work)
    except _Stalled as stalled:
        return Score(value=0, reason=str(stalled), feedback=str(stalled))
    if check.forbid is not None:
        return objecting_to(lines, "added with the forbidden pattern", "No added line has the forbidden pattern.")
    if lines:
        return Score(value=1, reason=f"Found at {lines[0][0]}:{lines[0][2]}.")
    reason = f"No added line matches {check.require}"
    return Score(value=0, reason=reason, feedback=reason)


KIND = Kind(_score)
