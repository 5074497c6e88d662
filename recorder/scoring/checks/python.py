"""`python`: a function from a session to a score, in a confined process."""

import ast
import json
import os
import posixpath
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from recorder.model.score import Score
from recorder.model.session import Setting
from recorder.model.task import Check
from recorder.sandbox.sandbox import Access, Sandbox
from recorder.scoring.checks.kind import Broke, CannotRun, Kind, digest
from recorder.scoring.kit import Kit
from recorder.scoring.restored import Restored, last_lines, score_restored, workspace_inputs
from recorder.scoring.trust import NEEDS_TRUST, came_by_import
from recorder.scoring.work import Work
from recorder.store.blobs import read_blob
from recorder.store.trees import write_tree

MAX_ANSWER_BYTES = 5_000_000
_PACKAGE = Path(__file__).parents[2]
_PYTHON = [sys.executable, "-B", "-P", "-m", "recorder.scoring.checks.python_process"]

# A file that imports only these, and uses none of those names, can look at nothing but the session.
_WITHOUT_FILES = {
    "__future__", "bisect", "collections", "collections.abc", "dataclasses", "datetime", "difflib", "enum", "fnmatch",
    "functools", "itertools", "json", "math", "operator", "re", "shlex", "statistics", "string", "textwrap", "typing",
    "recorder.model.measures", "recorder.model.score", "recorder.model.session", "recorder.model.transcript",
}  # fmt: skip
_WAYS_TO_FILES = {"open", "exec", "eval", "__import__", "__builtins__"}


def _source(check: Check, work: Work, kit: Kit) -> tuple[str, str, str]:
    """The file's path in the task, its text, and the function's name."""
    file, _, function = (check.python or "").rpartition(":")
    if not (file and function.isidentifier()):
        raise Broke(f"python = {check.python!r} names no function. Write it as tests/FILE.py:FUNCTION.")
    entry = kit.task_files(work.task).tree.get(posixpath.normpath(file)) if work.task else None
    if not (entry and entry.blob) or entry.is_link:
        raise Broke(f"The task has no file {file}. Put the check in its tests/ folder.")
    source = kit.once(entry, lambda: read_blob(kit.store, entry.blob).decode("utf-8-sig", "replace"))
    return file, source, function


@lru_cache(maxsize=64)
def _needs_files(source: str) -> bool:
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError) as error:
        raise Broke(f"The check is not valid Python: {error}.") from None
    imported = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    imported |= {node.module or "." for node in nodes if isinstance(node, ast.ImportFrom)}
    names = {node.id for node in nodes if isinstance(node, ast.Name)}
    return bool(imported - _WITHOUT_FILES or names & _WAYS_TO_FILES)


def _inputs(check: Check, work: Work, kit: Kit) -> str | None:
    _, source, function = _source(check, work, kit)
    rest = workspace_inputs(check, work, kit) if _needs_files(source) else digest(source, function)
    return rest and digest(rest, work.session)


def _score(check: Check, work: Work, kit: Kit) -> Score:
    file, source, function = _source(check, work, kit)

    def request(folder: Path | None) -> bytes:
        call = {"file": str(folder / file if folder else file), "source": source, "function": function}
        return f"{json.dumps(call)}\n{work.session.model_dump_json()}".encode()

    def run(restored: Restored) -> Score:
        (restored.out / "request").write_bytes(request(restored.task_folder))
        restored.env.pop("PYTHONPATH", None)
        result = restored.run([*_PYTHON, str(restored.out)], check.timeout_sec, readable=[_PACKAGE])
        if answer := restored.written("answer", MAX_ANSWER_BYTES):
            return _read_answer(answer, kit)
        problem = result.problem or f"ended without a score (exit status {result.code})"
        raise Broke(f"The check {problem}.\n{last_lines(kit.storable(result.output))}".strip())

    if _needs_files(source):
        return score_restored(check, work, kit, run)
    if came_by_import(work.whole, work.task) and not kit.options.trust:
        raise CannotRun(NEEDS_TRUST)
    sandbox = kit.sandbox(work.whole, local=True)
    process = kit.once(("python", sandbox.name), lambda: kit.keep_open(_kept_process(sandbox, kit)))
    return _read_answer(_ask(process, request(None), check.timeout_sec), kit)


@contextmanager
def _kept_process(sandbox: Sandbox, kit: Kit) -> Iterator[subprocess.Popen[bytes]]:
    """One confined Python, in an empty workspace, serves all checks that need no files."""
    with sandbox.restore(Setting(start_tree=write_tree(kit.store, {})), {}) as place:
        command = place.command(_PYTHON, kit.environment, Access(readable=[_PACKAGE]))
        pipe = subprocess.PIPE
        with subprocess.Popen(
            command.argv, env=command.env, cwd=command.cwd, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
        ) as process:
            try:
                yield process
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)


def _ask(process: subprocess.Popen[bytes], request: bytes, timeout_s: float) -> bytes:
    assert process.stdin and process.stdout and process.stderr
    with suppress(BrokenPipeError):
        process.stdin.write(b"%f %d\n%s" % (timeout_s, len(request), request))
        process.stdin.flush()
    if answer := process.stdout.readline():
        return answer
    raise Broke(f"Python ended in the sandbox.\n{last_lines(process.stderr.read().decode(errors='replace'))}".strip())


def _read_answer(answer: bytes, kit: Kit) -> Score:
    def storable(text: str) -> str:
        return kit.storable(text.encode(errors="replace"))

    try:
        reply = json.loads(answer)
        if "broke" in reply:
            raise Broke(storable(f"The check {reply['broke']['what']}.\n{reply['broke']['detail']}"))
        score = Score.model_validate(reply["score"])
    except ValueError, KeyError, TypeError:
        raise Broke("The check's answer could not be read.") from None
    score.reason, score.feedback = storable(score.reason), score.feedback and storable(score.feedback)
    score.flagged_total = len(score.flagged)
    return score


KIND: Kind = Kind(_score, _inputs)
