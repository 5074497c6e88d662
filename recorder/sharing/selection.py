"""Which parts of a session leave the store."""

from dataclasses import dataclass, field
from typing import NamedTuple

from recorder.model.files import Change, Entry, Tree
from recorder.model.session import Ignores, Session
from recorder.model.task import Start, Task
from recorder.sharing.paths import is_inside, link_stays_inside
from recorder.store import Store
from recorder.store.blobs import read_blob
from recorder.store.changes import read_changes
from recorder.store.trees import read_tree
from recorder.workspace.ignores import IgnoreMatcher


class Contents(NamedTuple):
    """What goes out besides the transcript, the terminal and the changed files."""

    workspace: bool = False  # the starting files and the task
    solution: bool = False  # the task's solution and scripts as well
    logs: bool = False
    tape: bool = False


@dataclass
class Selection:
    """Not yet redacted."""

    session: Session
    changes: list[Change] = field(default_factory=list)
    start: Tree | None = None
    task: Task | None = None
    task_files: Tree = field(default_factory=dict)
    outward_links: set[str] = field(default_factory=set)  # left out
    secret_files: set[str] = field(default_factory=set)  # blobs of files such as .env: left out, but learnt from

    def files(self) -> list[tuple[str, Entry]]:
        changed = [(change.path, entry) for change in self.changes for entry in (change.before, change.after) if entry]
        return [*changed, *(self.start or {}).items(), *self.task_files.items()]


def select(store: Store, session: Session, contents: Contents) -> Selection:
    selection, setting = Selection(session), session.setting
    matcher = IgnoreMatcher(setting.ignores, setting.housekeeping)

    def kept(path: str, entry: Entry | None, ignores: IgnoreMatcher = matcher) -> Entry | None:
        if entry is None or not is_inside(path):
            return None
        if ignores.ignored(path, entry.is_directory) or (ignores is not matcher and ignores.is_secret_file(path)):
            if entry.blob and ignores.is_secret_file(path):
                selection.secret_files.add(entry.blob)
            return None
        if entry.is_link and not link_stays_inside(path, read_blob(store, entry.blob)):
            selection.outward_links.add(path)
            return None
        return entry

    for change in read_changes(store, session.id):
        before, after = kept(change.path, change.before), kept(change.path, change.after)
        if before or after:
            selection.changes.append(change._replace(before=before, after=after))
    if not (contents.workspace or contents.solution):
        return selection
    if setting.start_tree:
        selection.start = {path: e for path, e in read_tree(store, setting.start_tree).items() if kept(path, e)}
    if setting.task_spec and setting.task_files:
        selection.task = detached_task(Task.model_validate_json(read_blob(store, setting.task_spec)))
        usual = IgnoreMatcher(Ignores())
        selection.task_files = {
            path: entry
            for path, entry in read_tree(store, setting.task_files).items()
            if (contents.solution or not _gives_the_answer(path)) and kept(path, entry, usual)
        }
    return selection


def work_changes(store: Store, session: Session) -> list[Change]:
    """For a patch, which may hold any link: `git apply` has its own guard against those that lead out."""
    matcher = IgnoreMatcher(session.setting.ignores, session.setting.housekeeping)
    return [c for c in read_changes(store, session.id) if is_inside(c.path) and not matcher.ignored(c.path)]


def _gives_the_answer(path: str) -> bool:
    names = path.split("/")
    return names[0] in ("solution", "scripts", "solution.sh") or (names[0] == "steps" and names[2:3] == ["solution"])


def detached_task(task: Task) -> Task:
    """With nothing that points into the file system of the machine it came from."""
    start = Start(commit=task.start.commit, setup=task.start.setup)
    return task.model_copy(update={"folder": None, "start": start, "builtin": False})


def task_json(task: Task) -> bytes:
    return task.model_dump_json(by_alias=True, exclude_defaults=True).encode()
