"""Make a task of a recorded session."""

import re
from pathlib import Path

from pydantic import Field

from recorder.agents.parsing.tools import shell_command
from recorder.deriving.testing import commands_that_test
from recorder.model.base import Model
from recorder.model.errors import RecorderError
from recorder.model.scratch import remove_path
from recorder.model.session import Session
from recorder.running.task_check import TaskReport, check_task
from recorder.running.task_from.folder import TaskFolder, check_name
from recorder.running.task_from.history import history_from
from recorder.running.task_from.setup import dependency_folders, setup_for
from recorder.sharing.redaction import Redactor
from recorder.store import Store
from recorder.tasks.loading import INSTRUCTION, TASK_FILE, load_task
from recorder.tasks.stored import task_of
from recorder.workspace.restore import require_empty_folder

MAX_COMMANDS = 6  # each is run on both sides of the change, and a test suite can take minutes


class MadeTask(Model):
    folder: Path
    turns: int
    hidden_tests: list[str]
    commands: list[str] = Field(default_factory=list)  # those that became checks
    setup: str | None = None
    redacted: list[str] = Field(default_factory=list)
    report: TaskReport | None = None  # None if nothing was allowed to run
    to_do: list[str] = Field(default_factory=list)


def task_from(
    store: Store,
    session: Session,
    folder: Path,
    *,
    turn: int = 1,
    commit: str | None = None,
    repository: Path | None = None,
    trust: bool = False,
    no_sandbox: bool = False,
) -> MadeTask:
    """`session` comes with its steps. `commit` and `repository` give the starting files where the store has none."""
    require_empty_folder(folder)
    if session.status == "running":
        raise RecorderError(f"Session {session.short_id} is still running. Wait until it has ended.")
    existed = folder.exists()
    with store.keeping_blobs():
        history = history_from(store, session, turn, commit, repository)
        history.exchanges = [each._replace(prompt=_portable(each.prompt, session)) for each in history.exchanges]
        draft = TaskFolder(store, history, folder.resolve(), Redactor.for_this_machine())
        try:
            draft.write_files()
            return _finish(draft, session, may_run=trust or not session.imported, no_sandbox=no_sandbox)
        except BaseException:
            for path in list(folder.iterdir()) if existed else [folder]:
                remove_path(path)
            raise


def _finish(draft: TaskFolder, session: Session, *, may_run: bool, no_sandbox: bool) -> MadeTask:
    history = draft.history
    hidden = [path for path in draft.changed if path in draft.tests]
    made = MadeTask(folder=draft.path, turns=len(history.exchanges), hidden_tests=hidden, to_do=history.to_do)
    made.commands = _test_commands(draft.store, session)
    dependencies = dependency_folders(session, history, made.commands)
    made.setup = " && ".join(filter(None, (setup_for(name, history.start) for name in dependencies))) or None
    if made.setup and (venv := next((name for name in dependencies if "venv" in name), None)):
        made.commands = [f'PATH="$PWD/{venv}/bin:$PATH" && {command}' for command in made.commands]
    if may_run:
        _keep_what_works(draft, made, no_sandbox)
        made.report = check_task(load_task(draft.path), no_sandbox=no_sandbox)
    else:
        draft.write_task_file(made.commands, made.setup)
        made.to_do.append(
            "The session came by import, so none of its commands was tried. "
            f"Read the task's files, then run: recorder task check {draft.path}"
        )
    made.redacted = draft.redactor.report.lines()
    made.commands = draft.redactor.replace(made.commands, TASK_FILE)
    made.to_do += _left_for_the_person(draft, made, session, dependencies)
    return made


def _keep_what_works(draft: TaskFolder, made: MadeTask, no_sandbox: bool) -> None:
    """Leaves a task.toml with the commands that fail before the change and pass after it."""

    def try_out(*, use_setup: bool) -> TaskReport:
        draft.write_task_file(made.commands, made.setup, use_setup=use_setup)
        return check_task(load_task(draft.path), no_sandbox=no_sandbox, repeats=1)

    trial = try_out(use_setup=True)
    use_setup = trial.ran
    if made.setup and not use_setup:
        made.to_do.append(f"The proposed `setup` is commented out. {trial.problems[0]}")
        trial = try_out(use_setup=False)
    kept, dropped = [], []
    for n, command in enumerate(made.commands):
        before, after = trial.nop.get(check_name(n)), trial.oracle.get(check_name(n))
        if before and after and after.passed and not before.passed:
            kept.append(command)
        elif after:
            why = "passes before the change too" if after.passed else f"fails on the solution: {after.reason}"
            dropped.append(draft.redactor.redact(f"`{command}` is no check, since it {why}", TASK_FILE))
    made.commands = kept
    made.to_do += [] if kept else dropped
    draft.write_task_file(kept, made.setup, use_setup=use_setup)


def _test_commands(store: Store, session: Session) -> list[str]:
    """Those that were run last, after the session's own checks where they need nothing but the workspace."""
    stored = task_of(store, session)
    checks = stored.task.checks if stored else []
    commands = [check.run for check in checks if check.run and not re.search(r"\$\{?TESTS", check.run)]
    for step in reversed(session.steps):
        if step.tool_kind == "shell":
            commands += commands_that_test(_portable(shell_command(step.arguments or {}) or step.text, session))
    return list(dict.fromkeys(_portable(command, session) for command in commands))[:MAX_COMMANDS]


def _portable(text: str, session: Session) -> str:
    """The task's workspace lies elsewhere, so paths into the session's own folder become relative."""
    workdir = (session.setting.workdir or "").rstrip("/")
    return re.sub(rf"(?<![\w./-]){re.escape(workdir)}(?![\w-]|\.\w)", ".", text) if workdir else text


def _left_for_the_person(draft: TaskFolder, made: MadeTask, session: Session, dependencies: list[str]) -> list[str]:
    history = draft.history
    unmade = [name for name in dependencies if not setup_for(name, history.start)]
    advice = {
        f"Write the prompt in {INSTRUCTION}: the session has none.": not history.exchanges[0].prompt.strip(),
        f"See that {INSTRUCTION} stands alone: the turns before it are gone.": history.skipped_turns,
        "See that the later prompts make sense whatever an agent answers to the earlier ones.": made.turns > 1,
        "Write the solution: the session changed no files.": not draft.changed,
        "Look over solution/: the session did not pass its own checks.": session.outcome in ("failed", "error"),
        f"Add a check to {TASK_FILE} that fails before the change and passes after it.": not made.commands,
        "See that the prompts name all that the hidden tests rely on, such as new functions.": made.hidden_tests,
        f"Add a `setup` to {TASK_FILE} that makes {' and '.join(unmade)}.": unmade,
        "Look over the files from which secrets were removed.": made.redacted,
    }
    return [text for text, applies in advice.items() if applies]
