"""A stored task's own files, written out for its checks."""

from functools import cached_property
from pathlib import Path

from recorder.model.files import Overlay, Tree
from recorder.sandbox.privacy import answers_to
from recorder.scoring.checks.kind import digest
from recorder.store import Store
from recorder.tasks.loading import INSTRUCTION, TASK_FILE
from recorder.tasks.stored import StoredTask
from recorder.workspace.restore import write_entries
from recorder.workspace.reusable import ReusableFolder

_NOT_FOR_CHECKS = ("solution", "scripts", INSTRUCTION, TASK_FILE)


class TaskFiles:
    def __init__(self, store: Store, task: StoredTask, scratch: Path) -> None:
        self._store, self._scratch = store, scratch
        self._folder = ReusableFolder(store, task.files, scratch / "task")
        self.tree: Tree = {p: e for p, e in self._folder.base.items() if p.split("/")[0] not in _NOT_FOR_CHECKS}
        self._left_out: Overlay = dict.fromkeys(self._folder.base.keys() - self.tree.keys())
        self.version = digest(repr(sorted(self.tree.items())))
        self.originals = answers_to(task.task)  # checks run the agent's code, which must not find the solution there

    @property
    def folder(self) -> Path:
        return self._folder.root

    def reset(self) -> None:
        """Undo what the last check wrote here."""
        self._folder.reset(self._left_out)

    @cached_property
    def solution(self) -> Path | None:
        entries = {path: entry for path, entry in self._folder.base.items() if path.startswith("solution/")}
        if not any(path.startswith("solution/solve") for path in entries):
            return None
        write_entries(self._store, entries, self._scratch)
        return self._scratch / "solution"

    def close(self) -> None:
        self._folder.close()
