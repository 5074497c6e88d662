"""Pick the sandbox for a session."""

from contextlib import suppress
from typing import Self

from recorder.model.errors import RecorderError
from recorder.model.session import Session
from recorder.model.task import Task
from recorder.sandbox.bubblewrap import Bubblewrap, bubblewrap_problem
from recorder.sandbox.host import Host
from recorder.sandbox.sandbox import Sandbox
from recorder.store import Store
lazy from recorder.sandbox.container.engine import find_engine
lazy from recorder.sandbox.container.sandbox import ContainerSandbox


def sandbox_for_run(task: Task, *, scripted: bool, no_sandbox: bool) -> str:
    """A script of ours on a task of ours does only what we wrote, so it may go ahead unconfined."""
    if task.environment:  # its container is a part of the task, so there is no doing without
        find_engine()
        return "container"
    if no_sandbox:
        return "host"
    return _confined_if_possible(host_allowed=scripted and task.builtin)


def sandbox_for_checks(session: Session, *, no_sandbox: bool, local: bool = False) -> str:
    """Code that has already run on this machine unconfined may do so again. A `local` check needs our own Python."""
    if session.setting.sandbox == "container" and not local:
        return "container"
    if no_sandbox:
        return "host"
    return _confined_if_possible(host_allowed=session.setting.sandbox == "host" and not session.imported)


def _confined_if_possible(*, host_allowed: bool) -> str:
    problem = bubblewrap_problem()
    if problem is None:
        return "bubblewrap"
    if host_allowed:
        return "host"
    raise RecorderError(
        f"There is no sandbox here ({problem}). Install bubblewrap (apt install bubblewrap), or pass --no-sandbox."
    )


class Sandboxes:
    """The sandboxes of one process, each opened when first needed and kept for its restored workspaces."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._open: dict[str, Sandbox] = {}

    def get(self, name: str) -> Sandbox:
        if name not in self._open:
            self._open[name] = self._new(name)
        return self._open[name]

    def _new(self, name: str) -> Sandbox:
        if name == "container":
            return ContainerSandbox(self._store)
        return Bubblewrap(self._store) if name == "bubblewrap" else Host(self._store)

    def close(self) -> None:
        while self._open:
            with suppress(OSError):
                self._open.popitem()[1].close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
