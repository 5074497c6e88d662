"""The part of a session that becomes a task: its prompts, the files before them, and what each one changed."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from recorder.deriving.testing import is_test_file
from recorder.model.errors import RecorderError, UsageError
from recorder.model.files import Change, Entry, Overlay, Tree
from recorder.model.session import Ignores, Session
from recorder.model.transcript import Step
from recorder.running.task_from.reconstructing import committed_files, described_changes
from recorder.store import Store
from recorder.store.changes import read_changes
from recorder.store.trees import read_tree
from recorder.workspace.folders import ignores_in
from recorder.workspace.history import NetChange, net_changes, overlay_of
from recorder.workspace.ignores import IgnoreMatcher

_KEY_STORE = re.compile(r"\.(p12|pfx|jks|keystore|kdbx)$")  # binary, so no pattern finds the keys in it


class Exchange(NamedTuple):
    turn: int  # in the session
    prompt: str
    changes: list[NetChange]


@dataclass
class History:
    session: Session
    origin: Path | None  # the session's folder on this machine
    start: Tree  # without .git, ignored files or files of credentials
    exchanges: list[Exchange]
    left_out: set[str]  # the outermost of those that the store has
    misfits: list[str]  # edits in the log that could not be made again
    by_person: list[str]  # files that the person changed between turns

    @cached_property
    def end(self) -> Tree:
        return _with(self.start, {path: after for each in self.exchanges for path, _, after in each.changes})

    @cached_property
    def changed(self) -> list[str]:
        touched = {change.path for each in self.exchanges for change in each.changes}
        return sorted(path for path in touched if self.start.get(path) != self.end.get(path))

    @cached_property
    def hidden_tests(self) -> Tree:
        """The old ones too, so that no agent passes by weakening one. If only tests changed, they are the answer."""
        if all(map(is_test_file, self.changed)):
            return {}
        return {path: entry for path, entry in self.end.items() if entry.blob and is_test_file(path)}


def history_from(store: Store, session: Session, turn: int, commit: str | None, repository: Path | None) -> History:
    setting, prompts = session.setting, _prompts_from(session, turn)
    ran_in = setting.source or (setting.workdir if session.origin == "import" else None)
    origin = repository.resolve() if repository else Path(ran_in) if ran_in else None
    if setting.start_tree is None:
        base = committed_files(store, session, commit, origin)
        ignores = ignores_in(store, base).model_copy(update={"tracked": list(base)})
    elif commit or repository:
        raise UsageError(f"Session {session.short_id} has its own starting files. Leave out --commit and --repo.")
    else:
        base, ignores = read_tree(store, setting.start_tree), setting.ignores
    changes, misfits = (
        (read_changes(store, session.id), []) if setting.snapshots else described_changes(store, session, base)
    )
    earlier, *parts = _split_at(prompts, changes)

    matcher = IgnoreMatcher(ignores, setting.housekeeping)
    # A session that starts a project also writes its .gitignore, and builds what that names.
    final = ignores_in(store, _with(base, overlay_of(changes))) if changes else Ignores()
    final_matcher = IgnoreMatcher(final)

    def belongs(path: str, entry: Entry | None = None) -> bool:
        is_directory = bool(entry and entry.is_directory)
        if matcher.ignored(path, is_directory) or matcher.is_secret_file(path) or _KEY_STORE.search(path):
            return False
        return path in base or not final_matcher.ignored(path, is_directory)

    before = _with(base, overlay_of(earlier))
    start = {path: entry for path, entry in before.items() if belongs(path, entry)}
    left_out = {path for path in before if path not in start and ("/" not in path or path.rpartition("/")[0] in start)}
    exchanges = [
        Exchange(prompt.turn, _as_typed(prompt.text, session), [c for c in net_changes(part) if belongs(c.path)])
        for prompt, part in zip(prompts, parts, strict=True)
    ]
    by_person = {change.path for part in parts for change in net_changes(c for c in part if c.by_person)}
    return History(session, origin, start, exchanges, left_out, misfits, sorted(filter(belongs, by_person)))


def portable(text: str, session: Session, root: str = ".") -> str:
    """The task's workspace lies elsewhere, so paths into the session's own folder start from `root`."""
    workdir = (session.setting.workdir or "").rstrip("/")
    return re.sub(rf"(?<![\w./-]){re.escape(workdir)}(?![\w-]|\.\w)", root, text) if workdir else text


def _with(tree: Tree, overlay: Overlay) -> Tree:
    return {path: entry for path, entry in (tree | overlay).items() if entry}


def _prompts_from(session: Session, turn: int) -> list[Step]:
    """Our own corrections are left out, since they answer one agent's mistakes."""
    sent = {each.n: each for each in session.turns}
    first_of_turn = session.prompt_steps()
    last = max(first_of_turn, default=1)
    if not 1 <= turn <= last:
        raise RecorderError(
            f"Session {session.short_id} has no turn {turn}; its last is {last}. See: recorder show {session.short_id}"
        )
    prompts = [
        step.model_copy(update={"text": sent[n].prompt}) if n in sent else step
        for n, step in first_of_turn.items()
        if n == turn or (n > turn and step.text.strip() and not (n in sent and sent[n].correction))
    ]
    return prompts or [Step(n=0, turn=1, kind="prompt", text=session.prompt or "")]


def _as_typed(prompt: str, session: Session) -> str:
    """`opencode run` puts quotes around a prompt that it is given as an argument."""
    quoted = session.agent == "opencode" and re.fullmatch(r'"((?:[^"\\]|\\"?)*+)"', prompt.strip())
    return portable(quoted[1].replace('\\"', '"') if quoted else prompt, session).strip()


def _split_at(prompts: list[Step], changes: list[Change]) -> list[list[Change]]:
    """Those before the first prompt, then those after each. What a person changed while the agent waited comes first."""
    starts = [(prompt.n, True) for prompt in prompts]
    parts: list[list[Change]] = [[] for _ in range(len(prompts) + 1)]
    for change in changes:
        parts[sum((change.step, not change.by_person) >= start for start in starts)].append(change)
    return parts
