"""The kinds of check, by their key in task.toml."""

from recorder.scoring.checks import command, judge, limits, patterns, python, scope, verifier
from recorder.scoring.checks.kind import Kind

KINDS: dict[str, Kind] = {
    "run": command.KIND,
    "scope": scope.KIND,
    "forbid": patterns.KIND,
    "require": patterns.KIND,
    "python": python.KIND,
    "judge": judge.KIND,
    "verifier": verifier.KIND,
    **dict.fromkeys(limits.LIMITS, limits.KIND),
}
