"""What checks work with, kept from one session to the next."""

import os
import stat
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any, cast

from recorder.model.credentials import credential_values, mask, without_secrets
from recorder.model.scratch import scratch_folder
from recorder.model.session import Session
from recorder.sandbox.choosing import Sandboxes, sandbox_for_checks
from recorder.sandbox.sandbox import Sandbox
from recorder.scoring.checks.kind import digest
from recorder.scoring.task_files import TaskFiles
from recorder.store import Store
from recorder.store.trees import read_tree
from recorder.tasks.stored import StoredTask
from recorder.terminal.text import plain_text


@dataclass(frozen=True)
class Options:
    no_sandbox: bool = False
    online: bool = False  # a judge may call out
    force: bool = False  # no earlier result is reused
    trust: bool = False  # code may run on imported sessions
    setup: str | None = None  # rebuilds ignored files before each check of a session that has none stored


class Kit:
    def __init__(self, store: Store, sandboxes: Sandboxes, options: Options) -> None:
        self.store, self.options = store, options
        self.tree = lru_cache(maxsize=4)(partial(read_tree, store))
        self._sandboxes = sandboxes
        self._kept: dict[object, Any] = {}
        self._cleanup = ExitStack()

    def close(self) -> None:
        self._kept.clear()
        self._cleanup.close()

    def once[T](self, key: object, make: Callable[[], T]) -> T:
        if key not in self._kept:
            self._kept[key] = make()
        return cast(T, self._kept[key])

    def keep_open[T](self, resource: AbstractContextManager[T]) -> T:
        return self._cleanup.enter_context(resource)

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.once("scratch", lambda: self.keep_open(scratch_folder()))))

    def sandbox(self, session: Session, *, local: bool = False) -> Sandbox:
        """A `local` one has our own Python, which a container lacks."""
        return self._sandboxes.get(sandbox_for_checks(session, no_sandbox=self.options.no_sandbox, local=local))

    def task_files(self, task: StoredTask) -> TaskFiles:
        def make() -> TaskFiles:
            files = TaskFiles(self.store, task, self.new_folder())
            self._cleanup.callback(files.close)
            return files

        return self.once(("task files", task.files, task.task.folder, task.task.start.git), make)

    @cached_property
    def environment(self) -> dict[str, str]:
        return {name: value for name, value in without_secrets(os.environ).items() if not name.startswith("RECORDER_")}

    def storable(self, output: bytes) -> str:
        """What a check printed, which may be a file of the workspace with a key in it."""
        return plain_text(mask(output, self.once("secrets", lambda: credential_values(os.environ)))).strip()

    @cached_property
    def tools_version(self) -> str:
        """Changes when a program on PATH does, or a package of a Python there."""
        found = []
        for folder in dict.fromkeys(map(os.path.realpath, filter(os.path.isabs, os.get_exec_path()))):
            packages = Path(folder).parent.glob("lib/python*/*-packages")
            with suppress(OSError):
                for path in [*(f"{folder}/{name}" for name in sorted(os.listdir(folder))), *map(str, sorted(packages))]:
                    with suppress(OSError):
                        status = os.stat(path)
                        if not stat.S_ISDIR(status.st_mode) or path.endswith("-packages"):
                            found.append((path, status.st_size, status.st_mtime_ns))
        return digest(repr(found))
