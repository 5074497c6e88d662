"""The copy of a task that is kept with its sessions, so that they can be scored when its folder is gone."""

from typing import NamedTuple

from recorder.model.session import Session
from recorder.model.task import Task
from recorder.store import Store
from recorder.store.blobs import read_blob, write_blob
from recorder.store.trees import write_tree
from recorder.workspace.folders import snapshot_all


class StoredTask(NamedTuple):
    task: Task
    spec: str  # blob: the task as JSON
    files: str  # tree: its folder without the workspace


def store_task(store: Store, task: Task) -> StoredTask:
    # Where workspace/ is not the start, an image's recipe may copy it.
    skip = [".git"] if task.environment and not task.start.folder else [".git", "workspace"]
    files = snapshot_all(store, task.folder, skip=skip) if task.folder else {}
    spec = write_blob(store, task.model_dump_json(by_alias=True, exclude_defaults=True).encode())
    return StoredTask(task, spec, write_tree(store, files))


def task_of(store: Store, session: Session) -> StoredTask | None:
    """As it was when the session ran. None for a session that had no task."""
    spec, files = session.setting.task_spec, session.setting.task_files
    return StoredTask(Task.model_validate_json(read_blob(store, spec)), spec, files) if spec and files else None
