"""Which parts of a session leave the store."""

import re
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from recorder.model.figures import size
from recorder.model.files import Change, Entry, Tree
from recorder.model.session import Ignores, Session
from recorder.model.task import Start, Task
from recorder.sharing.paths import is_inside, link_stays_inside
from recorder.store import Store
from recorder.store.blobs import read_blob
from recorder.store.changes import read_changes
from recorder.store.terminal import terminal_extent
from recorder.store.trees import read_tree
from recorder.workspace.ignores import IgnoreMatcher

TASK_MARK = "task:"  # before the path of one of the task's own files, in reports and in `redacted_files`
_PRIVATE_IN_CONTAINER = re.compile(
    r"/(?i:\.git|\.ssh|\.aws|\.gnupg|\.kube|\.docker|\.netrc|\.npmrc|\.pypirc|\.pgpass|\.git-credentials|\.env)(?=/|\Z)"
)


class Contents(NamedTuple):
    """What goes out besides the transcript, the terminal and the changed files."""

    workspace: bool = False  # the starting files, the task, and what changed elsewhere in a container
    solution: bool = False  # the task's solution and scripts as well
    logs: bool = False
    tape: bool = False
    max_terminal_bytes: int | None = None  # a longer one is left out whole, since a cut could halve a private key


@dataclass
class Selection:
    """Not yet redacted."""

    session: Session
    terminal: bool = True
    changes: list[Change] = field(default_factory=list)
    start: Tree | None = None
    task: Task | None = None
    task_files: Tree = field(default_factory=dict)
    outside: Tree = field(default_factory=dict)  # a container's layers
    # These three are left out.
    outward_links: set[str] = field(default_factory=set)
    withheld: set[str] = field(default_factory=set)  # files and folders that a check may miss
    secret_files: set[str] = field(default_factory=set)  # blobs of files such as .env, which are still learnt from

    def files(self) -> list[tuple[str, Entry]]:
        changed = [(change.path, entry) for change in self.changes for entry in (change.before, change.after) if entry]
        return [*changed, *(self.start or {}).items(), *self.task_files.items(), *self.outside.items()]


def select(store: Store, session: Session, contents: Contents) -> Selection:
    selection, setting = Selection(session), session.setting
    printed, _ = terminal_extent(store, session.id)
    if contents.max_terminal_bytes is not None and printed > contents.max_terminal_bytes:
        note = f"The terminal ({size(printed)}) was too large to share in a page. A bundle can hold it."
        selection.session, selection.terminal = session.model_copy(update={"notes": [*session.notes, note]}), False
    workspace = _Sieve(store, selection, IgnoreMatcher(setting.ignores, setting.housekeeping))
    for change in read_changes(store, session.id):
        before, after = workspace.kept(change.path, change.before), workspace.kept(change.path, change.after)
        if before or after:
            selection.changes.append(change._replace(before=before, after=after))
    if not (contents.workspace or contents.solution):
        selection.withheld.clear()
        return selection
    if setting.start_tree:
        start = read_tree(store, setting.start_tree)
        selection.start = {path: entry for path, entry in start.items() if workspace.kept(path, entry)}
    if setting.task_spec and setting.task_files:
        selection.task = detached_task(Task.model_validate_json(read_blob(store, setting.task_spec)))
        task = _Sieve(store, selection, IgnoreMatcher(Ignores()), mark=TASK_MARK)
        selection.task_files = {
            path: entry
            for path, entry in read_tree(store, setting.task_files).items()
            if (contents.solution or not _gives_the_answer(path)) and task.kept(path, entry)
        }
    if setting.outside_tree:
        selection.outside = _outside(read_tree(store, setting.outside_tree), selection)
    return selection


class _Sieve:
    """Says which files of a workspace or a task may go, and notes the others in the selection."""

    def __init__(self, store: Store, selection: Selection, ignores: IgnoreMatcher, mark: str = "") -> None:
        self._store, self._selection, self._ignores, self._mark = store, selection, ignores, mark

    def kept(self, path: str, entry: Entry | None) -> Entry | None:
        if entry is None:
            return None
        # No .gitignore speaks for a task's own folder, so there the name alone decides.
        if self._is_ignored(path, entry.is_directory) or (self._mark and self._ignores.is_secret_file(path)):
            self._withhold(path, entry)
            return None
        if entry.is_link and not link_stays_inside(path, read_blob(self._store, entry.blob)):
            self._selection.outward_links.add(self._mark + path)
            return None
        return entry

    def _is_ignored(self, path: str, is_directory: bool) -> bool:
        return not is_inside(path) or self._ignores.ignored(path, is_directory)

    def _withhold(self, path: str, entry: Entry) -> None:
        if entry.blob and self._ignores.is_secret_file(path):
            self._selection.secret_files.add(entry.blob)
        tops = accumulate(path.split("/"), "{}/{}".format)
        top = next((top for top in tops if top != path and self._is_ignored(top, True)), path)
        is_new = self._mark + top not in self._selection.withheld
        if is_new and not entry.is_directory and not (is_inside(top) and self._ignores.is_routine(path)):
            self._selection.withheld.add(self._mark + top)


def _outside(layers: Tree, selection: Selection) -> Tree:
    """Installed packages and links of any kind stay, since a verifier needs them and they only go into a container."""
    kept = {}
    for path, entry in layers.items():
        if private := _PRIVATE_IN_CONTAINER.search(path):
            selection.withheld.add(container_path(path[: private.end()]))
            if entry.blob and is_inside(path):
                selection.secret_files.add(entry.blob)
        else:
            kept[path] = entry
    return kept


def container_path(path: str) -> str:
    """As the agent saw it, from its path among the layers."""
    return re.sub(r"\A\d+/files", "", path)


def work_changes(store: Store, session: Session) -> list[Change]:
    """For a patch, which may hold any link: `git apply` has its own guard against those that lead out."""
    matcher = IgnoreMatcher(session.setting.ignores, session.setting.housekeeping)
    return [c for c in read_changes(store, session.id) if is_inside(c.path) and not matcher.ignored(c.path)]


def _gives_the_answer(path: str) -> bool:
    names = path.split("/")
    in_a_step = names[0] == "steps" and names[2:3] == ["solution"]
    return in_a_step or names[0] in ("solution", "scripts", "solution.sh", "solution.yaml")


def detached_task(task: Task) -> Task:
    """With nothing that points into the file system of the machine it came from."""
    start = Start(commit=task.start.commit, setup=task.start.setup)
    return task.model_copy(update={"folder": None, "start": start, "builtin": False})


def task_json(task: Task) -> bytes:
    return task.model_dump_json(by_alias=True, exclude_defaults=True).encode()
