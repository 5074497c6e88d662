"""Which sessions a rescoring covers, and which version of its task each is scored by."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from recorder.model.errors import RecorderError
from recorder.model.session import Session
from recorder.model.task import Check
from recorder.scoring.rescoring_jobs import Skipped, Target
from recorder.scoring.trust import NEEDS_TRUST, needs_trust
from recorder.store import Store
from recorder.store.sessions import list_sessions, load_session
from recorder.tasks.loading import find_task, is_task_folder, load_task
from recorder.tasks.stored import StoredTask, store_task, task_of


class Plan(NamedTuple):
    before: dict[str, Session]
    targets: list[Target]
    skipped: list[Skipped]


def plan_rescoring(
    store: Store, ids: Sequence[str], folder: Path | str | None, added: Check | None, *, trust: bool
) -> Plan:
    given = None if folder is None else store_task(store, find_task(str(folder)))
    sessions = [load_session(store, id, steps=False) for id in ids] or _sessions_of(store, given)
    plan = Plan({session.id: session for session in sessions}, [], [])
    tasks = _Tasks(store)
    only_add = added is not None and given is None
    for session in plan.before.values():
        try:
            task = given or tasks.current(session)
            original = tasks.original(session)
        except RecorderError as error:
            plan.skipped.append(Skipped(session.id, str(error)))
            continue
        prompts = original.task.prompts if original else _sent(session)
        checks = [*(task.task.checks if task and not only_add else []), *filter(None, [added])]
        other_prompt = task is not None and not _same(prompts, task.task.prompts)
        if session.status == "running":
            plan.skipped.append(Skipped(session.id, "It is still running. Wait for its end.", is_fault=bool(ids)))
        elif other_prompt and not (ids or only_add):
            reason = "It was given another prompt than the task has now. To score it all the same, name its ID."
            plan.skipped.append(Skipped(session.id, reason, is_fault=False))
        elif not trust and any(needs_trust(check, session, task) for check in checks):
            plan.skipped.append(Skipped(session.id, NEEDS_TRUST))
        else:
            if task and other_prompt and prompts:  # so that "the last turn" is the session's own
                task = task._replace(task=task.task.model_copy(update={"prompts": prompts}))
            plan.targets.append(Target(session.id, task, only_add))
    return plan


def _sessions_of(store: Store, task: StoredTask | None) -> list[Session]:
    if task is None:
        return list_sessions(store)
    if named := list_sessions(store, task=task.task.name):
        return named
    # A copy of a task under another name, made to try other checks.
    alike = [s for s in list_sessions(store) if s.task and _same([s.prompt or ""], task.task.prompts[:1])]
    if len({session.task for session in alike}) != 1:
        raise RecorderError(f"No session is of the task {task.task.name!r}. Name the sessions to score by their IDs.")
    return alike


def _sent(session: Session) -> list[str]:
    return [turn.prompt for turn in session.turns if not turn.correction]


def _same(prompts: Sequence[str], others: Sequence[str]) -> bool:
    """Wrapping a prompt's lines anew does not make it another."""
    return [prompt.split() for prompt in prompts] == [prompt.split() for prompt in others]


class _Tasks:
    """Each is read once, however many sessions it has."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._stored: dict[tuple[str | None, str | None], StoredTask | None] = {}
        self._folders: dict[Path, StoredTask | None] = {}

    def original(self, session: Session) -> StoredTask | None:
        key = (session.setting.task_spec, session.setting.task_files)
        if key not in self._stored:
            self._stored[key] = task_of(self._store, session)
        return self._stored[key]

    def current(self, session: Session) -> StoredTask | None:
        """From the task's folder where that still is. The folder of an imported session was on another machine."""
        original = self.original(session)
        folder = original.task.folder if original and not session.imported else None
        if folder is None:
            return original
        if folder not in self._folders:
            self._folders[folder] = store_task(self._store, load_task(folder)) if is_task_folder(folder) else None
        return self._folders[folder] or original
