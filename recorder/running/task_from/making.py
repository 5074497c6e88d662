"""Write the task, try its proposed checks and set-up, and keep those that work."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path

from pydantic import Field

from recorder.model.base import Model
from recorder.model.errors import RecorderError
from recorder.model.score import Score
from recorder.model.scratch import remove_path
from recorder.model.session import Session
from recorder.model.task import Check
from recorder.running.task_check import TaskReport, check_task, throwaway_store
from recorder.running.task_from.advice import advice_on
from recorder.running.task_from.checks import command_check, commands_run, inherited_checks, scope_check
from recorder.running.task_from.folder import SecretsRedactor, TaskFolder
from recorder.running.task_from.history import History, history_from
from recorder.running.task_from.ignored import ignored_in
from recorder.sharing.redaction import redactor_for
from recorder.store import Store
from recorder.store.trees import read_tree
from recorder.tasks.loading import TASK_FILE, load_task
from recorder.tasks.stored import StoredTask, task_of
from recorder.workspace.diff import shown_path
from recorder.workspace.restore import require_empty_folder


class MadeTask(Model):
    folder: Path
    turns: int
    hidden_tests: list[str]  # those that the session added or changed
    commands: list[str] = Field(default_factory=list)  # the session's test commands that became checks
    rejected: list[str] = Field(default_factory=list)  # the others, each with its reason
    setup: str | None = None
    redacted: list[str] = Field(default_factory=list)  # each place, with the kind of secret
    report: TaskReport | None = None  # None if nothing was allowed to run
    to_do: list[str] = Field(default_factory=list)


def task_from(
    store: Store,
    session: Session,
    folder: Path | str,
    *,
    turn: int = 1,
    commit: str | None = None,
    repository: Path | None = None,
    redact: bool = True,
    extra_secrets: Iterable[str] = (),
    trust: bool = False,
    no_sandbox: bool = False,
) -> MadeTask:
    """`session` comes with its steps. `commit` and `repository` give the starting files where the store has none."""
    require_empty_folder(folder := Path(folder))
    if session.status == "running":
        raise RecorderError(f"Session {session.short_id} is still running. Wait until it has ended.")
    redactor = (
        SecretsRedactor.for_this_machine(extra_secrets) if redact else redactor_for(redact=False, extra=extra_secrets)
    )
    existed = folder.exists()
    try:
        with store.keeping_blobs():
            history, given = history_from(store, session, turn, commit, repository), task_of(store, session)
            files = TaskFolder(store, history, folder.resolve(), redactor, _places_of_the_answer(history, given))
            given_files = read_tree(store, given.files) if given else {}
            files.write_files({path[6:]: entry for path, entry in given_files.items() if path.startswith("tests/")})
        return _Draft(files, given, no_sandbox).finish(may_run=trust or not session.imported)
    except BaseException:
        for path in list(folder.iterdir()) if existed else [folder]:
            remove_path(path)
        raise


def _places_of_the_answer(history: History, given: StoredTask | None) -> list[Path]:
    """The project has the accepted result in it, and an agent may read most of this machine."""
    places = [history.origin]
    if given and not history.session.imported:
        start = given.task.start
        places += [None if given.task.builtin else given.task.folder, Path(start.git or "/"), *start.hide]
    return [place for place in dict.fromkeys(places) if place and place.is_dir() and not _holds_home(place)]


def _holds_home(folder: Path) -> bool:
    return Path.home().resolve().is_relative_to(folder.resolve())


class _Draft:
    """The task's checks and set-up, while it is found out which of them work."""

    def __init__(self, files: TaskFolder, given: StoredTask | None, no_sandbox: bool) -> None:
        self.files, self.history, self.no_sandbox = files, files.history, no_sandbox
        self.ignored = ignored_in(files.store, self.history)
        self.inherited = list(inherited_checks(self.history, given and given.task))
        own = {check.run for check in given.task.checks} if given else set()
        self.commands = {
            command: took_s for command, took_s in commands_run(self.history).items() if command not in own
        }
        given_setup = given and given.task.start.setup
        self.setup = list(filter(None, [self.ignored.repository]))
        self.installs = [given_setup] if given_setup else self.ignored.installs
        self.unused_installs: list[str] = []
        self.rejected: list[str] = []
        self.to_do: list[str] = []

    def finish(self, *, may_run: bool) -> MadeTask:
        history, redactor, report = self.history, self.files.redactor, None
        if may_run:
            with throwaway_store() as store:  # one for all the runs, so that the set-up is run once
                self._keep_what_works(store)
                report = self._check(store, repeats=2)
        else:
            self._write()
            self.to_do.append(
                "The session came by import, so none of its commands was tried (--trust would). "
                f"Read the task's files, then run: recorder task check {shlex.quote(str(self.files.path))}"
            )
        has_check = bool(self.commands) or any(check.required for check in self.inherited)
        made = MadeTask(
            folder=self.files.path,
            turns=len(history.exchanges),
            hidden_tests=[shown_path(path) for path in history.changed if path in history.hidden_tests],
            commands=list(self.commands),
            rejected=self.rejected,
            setup=" && ".join([*self.setup, *self.installs, *self.unused_installs]) or None,
            redacted=sorted(f"{each.where} ({each.kind})" for each in redactor.report.replacements),
            report=report,
            to_do=self.to_do
            + advice_on(history, self.ignored, has_check=has_check, redacted=bool(redactor.report.total)),
        )
        return redactor.replace(made, TASK_FILE)

    def _keep_what_works(self, store: Store) -> None:
        """A command is a check if it fails before the change and passes after it."""
        if not (self.commands or self.installs):
            return
        trial = self._check(store, repeats=1)
        if not trial.ran and self.installs:
            failure = trial.problems[0]
            self.installs, self.unused_installs = [], self.installs
            trial = self._check(store, repeats=1)
            if self.commands and not any(score.passed for _, score in self._scores(trial.oracle)):
                self.installs, self.unused_installs = self.unused_installs, []
                self.to_do.append(
                    "Correct `setup`, then delete any check that `task check` finds wrong: none was tried."
                )
                return
            self.to_do.append(f"The proposed `setup` is commented out. {failure}")
        before, after = dict(self._scores(trial.nop)), dict(self._scores(trial.oracle))
        for command, score in after.items():
            if not score.passed:
                self.rejected.append(f"{command}: it fails on the solution: {(score.reason or '')[-200:]}")
            elif before[command].passed:
                self.rejected.append(f"{command}: it passes before the change too")
            else:
                continue
            del self.commands[command]

    def _scores(self, scores: dict[str, Score]) -> Iterator[tuple[str, Score]]:
        pairs = zip(self.commands, self._names("tests"), strict=False)
        return ((command, scores[name]) for command, name in pairs if name in scores)

    def _names(self, stem: str) -> Iterator[str]:
        taken = {check.name for check in self.inherited}
        return (name for n in count(1) if (name := stem if n == 1 else f"{stem}-{n}") not in taken)

    def _checks(self) -> Sequence[Check]:
        named = zip(self._names("tests"), self.commands.items(), strict=False)
        checks = [*self.inherited, *(command_check(self.history, n, *each, self.ignored.venv) for n, each in named)]
        if not any(check.scope is not None for check in self.inherited):
            checks.append(scope_check(self.history, next(self._names("in-scope"))))
        return checks

    def _write(self) -> None:
        self.files.write_task_file(self._checks(), [*self.setup, *self.installs], self.unused_installs)

    def _check(self, store: Store, repeats: int) -> TaskReport:
        self._write()
        return check_task(load_task(self.files.path), no_sandbox=self.no_sandbox, repeats=repeats, store=store)
