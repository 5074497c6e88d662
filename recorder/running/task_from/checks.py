"""The checks to propose for a task that is made of a session."""

import math
import re
import shlex
from collections.abc import Iterator

from recorder.agents.parsing.tools import shell_command
from recorder.agents.parsing.values import first_string
from recorder.deriving.testing import commands_that_test, is_test_file
from recorder.model.task import Check, Task
from recorder.model.transcript import Step
from recorder.running.task_from.history import History, portable
from recorder.workspace.diff import shown_path

HIDDEN_TESTS = "files"  # under tests/, laid out as in the workspace
MAX_COMMANDS = 6  # each is run on both sides of the change, and a test suite can take minutes
HEADROOM = 3  # how many times as long as in the session a turn or a test may take


def commands_run(history: History) -> dict[str, float]:
    """The session's test commands, the latest first, with the seconds that each took."""
    commands: dict[str, float] = {}
    for step in reversed(history.session.steps):
        for command in commands_that_test(portable(_script_of(step), history.session)):
            commands.setdefault(_for_any_shell(command), step.duration_s or 0)
    return dict(list(commands.items())[:MAX_COMMANDS])


def _script_of(step: Step) -> str:
    if step.tool_kind != "shell":
        return ""
    arguments = step.arguments or {}
    folder = first_string(arguments, "workdir", "cwd", "dir_path", "directory")
    return (f"cd {shlex.quote(folder)}\n" if folder else "") + (shell_command(arguments) or step.text)


def _for_any_shell(command: str) -> str:
    """Agents run bash, and checks run sh."""
    return re.sub(r"(^|&& )source ", r"\1. ", command)


def command_check(history: History, name: str, command: str, took_s: float, venv: str | None) -> Check:
    activate = f'export PATH="$PWD/{venv}/bin:$PATH" && ' if venv else ""
    check = Check(name=name, run=_placing_tests(history) + activate + command)
    check.timeout_sec = time_allowed(took_s, at_least=check.timeout_sec)
    return check


def time_allowed(took_s: float, *, at_least: float) -> int:
    return int(max(at_least, math.ceil(HEADROOM * took_s / 60) * 60))


def _placing_tests(history: History) -> str:
    """Makes the workspace's tests those that the session ended with."""
    if not history.hidden_tests:
        return ""
    removed = [path for path in history.changed if is_test_file(path) and path not in history.end]
    return (f"rm -f -- {shlex.join(removed)} && " if removed else "") + f'cp -RPf "$TESTS/{HIDDEN_TESTS}/." . && '


def inherited_checks(history: History, task: Task | None) -> Iterator[Check]:
    """Those of the task that the session was given, but for the turns that are left out."""
    first = history.exchanges[0].turn
    skipped = next((turn.task_turn - 1 for turn in history.session.turns if turn.n == first), 0)
    for check in task.checks if task else ():
        after_turn = check.after_turn and check.after_turn - skipped
        if check.verifier or (after_turn is not None and not 1 <= after_turn <= len(history.exchanges)):
            continue
        run = check.run
        if run and not re.search(r"\$\{?TESTS", run):
            run = ("" if after_turn else _placing_tests(history)) + _grouped(portable(run, history.session))
        yield check.model_copy(update={"run": run, "after_turn": after_turn})


def _grouped(command: str) -> str:
    return f"(\n{command}\n)" if re.search(r"[;\n]|\|\|", command) else command


def scope_check(history: History, name: str) -> Check:
    """Another good answer may touch other files, so it is only reported."""
    globs = [re.sub(r"[\\*?\[\]]|^[!#]| $", r"\\\g<0>", shown_path(path)) for path in history.changed]
    return Check(name=name, scope=list(globs), required=False)
