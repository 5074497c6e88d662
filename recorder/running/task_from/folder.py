"""Write a session's history as a task's folder, with no secret in it."""

import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli_w

from recorder.model.files import Tree
from recorder.model.task import Check
from recorder.running.task_from.checks import HIDDEN_TESTS, time_allowed
from recorder.running.task_from.history import History
from recorder.sharing.redaction import Redactor
from recorder.store import Store
from recorder.store.blobs import read_blob, write_blob
from recorder.tasks.loading import INSTRUCTION, TASK_FILE
from recorder.tasks.task_file import AgentTable
from recorder.workspace.diff import shown_path
from recorder.workspace.history import NetChange
from recorder.workspace.restore import write_entries

NO_PROMPT = "TODO: say what the agent should do."


class SecretsRedactor(Redactor):
    """A task's files must still run, so the path of the home folder stays in them."""

    def learn_home(self, folder: str) -> None: ...


@dataclass
class TaskFolder:
    store: Store
    history: History
    path: Path
    redactor: Redactor
    hide: list[Path]

    def write_files(self, inherited_tests: Tree) -> None:
        history = self.history
        changed = (change.after for each in history.exchanges for change in each.changes)
        entries = (*history.start.values(), *inherited_tests.values(), *changed)
        for blob in {entry.blob for entry in entries if entry and entry.blob}:
            self.redactor.learn_blob(self.store, blob)
        self.redactor.learn(history.session.steps)  # a value may show as a secret only where the agent read it
        self._write_tree("workspace", history.start)
        hidden = {f"{HIDDEN_TESTS}/{path}": entry for path, entry in history.hidden_tests.items()}
        if tests := hidden | inherited_tests:
            self._write_tree("tests", tests)
        for n, each in enumerate(history.exchanges, 1):
            self._write_solution(n, [change for change in each.changes if change.path not in history.hidden_tests])
        prompt = self.redactor.redact(history.exchanges[0].prompt or NO_PROMPT, INSTRUCTION)
        (self.path / INSTRUCTION).write_text(prompt + "\n", encoding="utf-8", errors="replace")

    def _write_tree(self, folder: str, tree: Tree) -> None:
        clean = dict(tree)
        for path, entry in tree.items():
            if entry.blob:
                content = read_blob(self.store, entry.blob)
                if (redacted := self.redactor.replace_file(content, f"{folder}/{shown_path(path)}")) != content:
                    clean[path] = entry._replace(blob=write_blob(self.store, redacted))
        (self.path / folder).mkdir(parents=True)
        write_entries(self.store, clean, self.path / folder)

    def _write_solution(self, turn: int, changes: list[NetChange]) -> None:
        """Whole files, unlike a patch, still apply after the person has edited the workspace."""
        lines = ["set -e"]
        # cp would keep an old mode and write through a link, and cannot put a file in the place of a folder.
        lines += (f"rm -rf -- {shlex.quote(change.path)}" for change in changes)
        if files := {path: after for path, _, after in changes if after}:
            self._write_tree(f"solution/turn-{turn}", files)
            lines.append(f'cp -RP "$(dirname "$0")/turn-{turn}/." .')
        script = self.path / "solution" / ("solve.sh" if turn == 1 else f"solve-{turn}.sh")
        script.parent.mkdir(exist_ok=True)
        script.write_text("\n".join(lines) + "\n", encoding="utf-8", errors="surrogateescape")

    def write_task_file(self, checks: Iterable[Check], setup: Sequence[str], unused_setup: Sequence[str] = ()) -> None:
        workspace = self._table("[workspace]", hide=list(map(_short, self.hide)), setup=" && ".join(setup))
        if unused_setup:
            proposal = self._keys(setup=" && ".join([*setup, *unused_setup]))
            workspace += re.sub(r"(?m)^(?=.)", "# ", proposal)
        tables = [
            self._table("[metadata]", tags=["from-session"]),
            self._table("[agent]", timeout_sec=time_allowed(self._longest_turn_s(), at_least=AgentTable().timeout_sec)),
            *([workspace] if self.hide or setup or unused_setup else []),
            *(self._table("[[turns]]", prompt=each.prompt) for each in self.history.exchanges[1:]),
            *(self._table("[[checks]]", **each.model_dump(by_alias=True, exclude_defaults=True)) for each in checks),
        ]
        (self.path / TASK_FILE).write_text("\n".join(tables), encoding="utf-8", errors="replace")

    def _longest_turn_s(self) -> float:
        timed = [step for step in self.history.session.steps if step.started_s is not None]
        began = {step.turn: step.started_s or 0 for step in reversed(timed)}
        return max(((step.ended_s or 0) - began[step.turn] for step in timed), default=0)

    def _table(self, header: str, **keys: Any) -> str:
        return f"{header}\n{self._keys(**keys)}"

    def _keys(self, **keys: Any) -> str:
        given = {key: value for key, value in keys.items() if value != "" and (value != [] or key == "scope")}
        return "".join(f"{key} = {_toml(value)}\n" for key, value in self.redactor.redact(given, TASK_FILE).items())


def _toml(value: Any) -> str:
    """On one line where it can be, and with no escapes in a shell command where none are needed."""
    if isinstance(value, list):
        items = list(map(_toml, value))
        return f"[{', '.join(items)}]" if len(items) < 4 else "[\n" + "".join(f"    {item},\n" for item in items) + "]"
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items()) + " }"
    if isinstance(value, str) and value.isprintable() and "'" not in value and re.search(r'["\\]', value):
        return f"'{value}'"
    return tomli_w.dumps({"v": value}, multiline_strings=True).removeprefix("v = ").removesuffix("\n")


def _short(path: Path) -> str:
    return f"~/{path.relative_to(Path.home())}" if path.is_relative_to(Path.home()) else str(path)
