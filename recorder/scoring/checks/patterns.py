"""`forbid` and `require`: a pattern over the lines that the agent added."""

from recorder.model.score import Score
from recorder.model.task import Check
from recorder.scoring.checks.kind import CannotRun, Kind
from recorder.scoring.checks.matching import ChangedLine, compiled, line_text, objecting_to, path_matcher, time_limit
from recorder.scoring.kit import Kit
from recorder.scoring.work import Work


def _matching_lines(pattern: str, check: Check, work: Work) -> list[ChangedLine]:
    search = compiled(pattern).search
    wanted = path_matcher(tuple(["**"] if check.paths is None else check.paths))
    diffs = [diff for diff in work.diffs if wanted(diff.path) and diff.status != "deleted"]
    if work.whole.imported and (absent := next((diff.path for diff in diffs if diff.unread), None)):
        raise CannotRun(f"The content of {absent} did not come with the session.")
    added = [(diff, range(r.new_start, r.new_end)) for diff in diffs for r in diff.replacements]
    with time_limit(check.timeout_sec):
        return [
            (diff.path, "added", n + 1, diff.new_lines[n])
            for diff, numbers in added
            for n in numbers
            if search(line_text(diff.new_lines[n]))
        ]


def _forbid(check: Check, work: Work, kit: Kit) -> Score:
    lines = _matching_lines(check.forbid or "", check, work)
    return objecting_to(lines, "added with the forbidden pattern", "No added line has the forbidden pattern.")


def _require(check: Check, work: Work, kit: Kit) -> Score:
    if lines := _matching_lines(check.require or "", check, work):
        return Score(value=1, reason=f"Found at {lines[0][0]}:{lines[0][2]}.")
    reason = f"No added line matches {check.require}"
    return Score(value=0, reason=reason, feedback=reason)


FORBID, REQUIRE = Kind(_forbid), Kind(_require)
