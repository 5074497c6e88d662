"""Write a session's history as a task's folder."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli_w

from recorder.deriving.testing import is_test_file
from recorder.model.files import Tree
from recorder.running.task_from.history import History
from recorder.sharing.redaction import Redactor
from recorder.store import Store
from recorder.store.blobs import read_blob, write_blob
from recorder.tasks.loading import INSTRUCTION, TASK_FILE
from recorder.workspace.diff import shown_path
from recorder.workspace.history import NetChange
from recorder.workspace.restore import write_entries

NO_PROMPT = "TODO: say what the agent should do."
PUT_TESTS_IN_PLACE = 'cp -RPf "$TESTS/files/." . && '


@dataclass
class TaskFolder:
    store: Store
    history: History
    path: Path
    redactor: Redactor

    def __post_init__(self) -> None:
        start, end = self.history.start, self.history.end
        self.changed = sorted({change.path for each in self.history.exchanges for change in each.changes})
        self.changed = [path for path in self.changed if start.get(path) != end.get(path)]
        # Where only tests were changed, writing them is the task. Otherwise all of them are put back before a check,
        # the old ones too, so that no agent passes by weakening one.
        self.hides_tests = not all(map(is_test_file, self.changed))
        self.tests = {path: end[path] for path in end if self._is_hidden(path) and end[path].blob}

    def _is_hidden(self, path: str) -> bool:
        return self.hides_tests and is_test_file(path)

    def write_files(self) -> None:
        history = self.history
        changed = (change.after for each in history.exchanges for change in each.changes)
        for blob in {entry.blob for entry in (*history.start.values(), *changed) if entry and entry.blob}:
            self.redactor.learn_blob(self.store, blob)
        self.redactor.learn([each.prompt for each in history.exchanges])
        self._write_tree("workspace", history.start)
        if self.tests:
            self._write_tree("tests/files", self.tests)
        for n, each in enumerate(history.exchanges, 1):
            self._write_solution(n, [c for c in each.changes if not (c.after and self._is_hidden(c.path))])
        prompt = self.redactor.replace(history.exchanges[0].prompt.strip() or NO_PROMPT, INSTRUCTION)
        (self.path / INSTRUCTION).write_text(prompt + "\n", encoding="utf-8", errors="replace")

    def _write_tree(self, folder: str, tree: Tree) -> None:
        clean = dict(tree)
        for path, entry in tree.items():
            if entry.blob:
                content = read_blob(self.store, entry.blob)
                if (redacted := self.redactor.replace(content, f"{folder}/{shown_path(path)}")) != content:
                    clean[path] = entry._replace(blob=write_blob(self.store, redacted))
        (self.path / folder).mkdir(parents=True)
        write_entries(self.store, clean, self.path / folder)

    def _write_solution(self, turn: int, changes: list[NetChange]) -> None:
        """Whole files, unlike a patch, still apply after the person has edited the workspace."""
        lines = ["set -e"]
        lines += (f"rm -f -- {shlex.quote(path)}" for path, before, after in changes if before and not after)
        if files := {path: after for path, _, after in changes if after}:
            self._write_tree(f"solution/turn-{turn}", files)
            # cp would write through a link, and cannot put a file in the place of a folder.
            lines.append(f"rm -rf -- {shlex.join(files)}")
            lines.append(f'cp -RP "$(dirname "$0")/turn-{turn}/." .')
        script = self.path / "solution" / ("solve.sh" if turn == 1 else f"solve-{turn}.sh")
        script.parent.mkdir(exist_ok=True)
        script.write_text("\n".join(lines) + "\n", encoding="utf-8", errors="surrogateescape")

    def write_task_file(self, commands: list[str], setup: str | None, *, use_setup: bool = True) -> None:
        """The commands become the checks `tests`, `tests-2` and so on."""
        self.redactor.learn(commands)
        parts = [self._table("[metadata]", tags=["from-session"]), self._table("[agent]", timeout_sec=600)]
        if setup:
            table = self._table("[workspace]", setup=setup)
            parts.append(table if use_setup else re.sub(r"(?m)^(?=.)", "# ", table))
        parts += (self._table("[[turns]]", prompt=each.prompt.strip()) for each in self.history.exchanges[1:])
        for n, command in enumerate(commands):
            run = (PUT_TESTS_IN_PLACE if self.tests else "") + command
            parts.append(self._table("[[checks]]", name=check_name(n), run=run))
        parts.append(
            "# The files that the session changed. Another good answer may differ, so this is only reported.\n"
            + self._table("[[checks]]", name="in-scope", scope=list(map(_glob, self.changed)), required=False)
        )
        (self.path / TASK_FILE).write_text("\n".join(parts), encoding="utf-8", errors="replace")

    def _table(self, header: str, **keys: Any) -> str:
        return f"{header}\n{tomli_w.dumps(self.redactor.replace(keys, TASK_FILE), multiline_strings=True)}"


def check_name(index: int) -> str:
    return f"tests-{index + 1}" if index else "tests"


def _glob(path: str) -> str:
    return re.sub(r"[\\*?\[\]]|^[!#]| $", r"\\\g<0>", shown_path(path))
