"""`run`: a shell command in the restored workspace. Exit status 0 passes."""

import re
import signal
from pathlib import PurePath

from recorder.model.score import Score
from recorder.model.task import Check
from recorder.scoring.checks.kind import Broke, Kind
from recorder.scoring.kit import Kit
from recorder.scoring.restored import Restored, last_lines, score_restored, workspace_inputs
from recorder.scoring.work import Work

MAX_FEEDBACK_BYTES = 16_000

# What shells and interpreters say, with an ordinary exit status, when the check itself could not start.
_DID_NOT_START = re.compile(
    r"^(?:\S*sh: \d+: (?:cannot open|Syntax error)|\S*sh: -c: .*(?:syntax error|unexpected EOF)|bwrap: "
    r"|\S*python[\d.]*: (?:can't open file|No module named (?:pytest|mypy|ruff|flake8|pylint|tox|coverage)$))",
    re.MULTILINE,
)
_LAST_FRAME_IN_TESTS = r'^ *File "[^"\n]*/task/tests/[^"\n]*", line \d+.*\n(?: {4}.*\n)*'
_FAULT_IN_TESTS = re.compile(
    rf"{_LAST_FRAME_IN_TESTS}(?:Syntax|Indentation|Tab)Error: .*\Z"
    r"|(?:file or directory not found: |Cannot find module ')\S*/task/tests/",
    re.MULTILINE,
)
# As likely the agent's fault as the check's. Only the solution can tell which: the starting files lack the work too.
_IN_DOUBT = re.compile(
    rf"^(?:ModuleNotFound|Syntax|Indentation|Name)Error: .*\Z|{_LAST_FRAME_IN_TESTS}(?!Assertion)[\w.]+Error\b.*\Z"
    r"|^ERROR: file or directory not found|\berrors? during collection\b|^make.*No rule to make target"
    r"|^npm .*Missing script|^Error: Cannot find module|^\S+: (?:line )?\d+: \S+: (?:command )?not found$",
    re.MULTILINE,
)
_MISSING_FILE = re.compile(
    r"""(?:cannot open|can't open file) '?([^\s':]+)|([^\s:]+): (?:not found|No such file|Permission denied)"""
)
_SIGNALS = {128 + number: number.name for number in signal.Signals}


def _score(check: Check, work: Work, kit: Kit) -> Score:
    def run(restored: Restored) -> Score:
        result = restored.run(["/bin/sh", "-c", check.run or ""], check.timeout_sec)
        feedback = kit.storable(restored.written("feedback", MAX_FEEDBACK_BYTES) or b"")
        said = last_lines(kit.storable(result.output) or feedback)
        if result.code == 0:
            return Score(value=1, reason=said)
        problem = result.problem or _crash(result.code or 0, said, work, kit)
        if problem:
            raise Broke(f"The check {problem}.\n{said}".strip(), feedback)
        return Score(value=0, reason=said or f"It exited with {result.code}.", feedback=feedback or None)

    return score_restored(check, work, kit, run)


def _crash(code: int, said: str, work: Work, kit: Kit) -> str | None:
    """How the command broke, if its exit status is no verdict."""
    if code in _SIGNALS:
        return f"was killed by {_SIGNALS[code]}"
    if code in (126, 127) or _DID_NOT_START.search(said):
        return None if _lacks_what_was_asked_for(said, work) else f"could not run (exit status {code})"
    has_solution = work.task and kit.task_files(work.task).solution
    if _FAULT_IN_TESTS.search(said) or (has_solution and _IN_DOUBT.search(said)):
        return f"crashed (exit status {code})"
    return None


def _lacks_what_was_asked_for(said: str, work: Work) -> bool:
    """A script that the agent was told to write is missing from the starting files too, yet the check is sound."""
    prompts = "\n".join(turn.prompt for turn in work.whole.turns if not turn.correction)
    paths = (opened or started for opened, started in _MISSING_FILE.findall(said))
    return any(
        re.search(rf"(?<![\w.-]){re.escape(PurePath(path).name)}(?![\w-])", prompts)
        for path in paths
        if ("." in path or "/" in path) and "/task/tests/" not in path
    )


KIND = Kind(_score, workspace_inputs)
