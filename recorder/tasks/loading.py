"""From a folder, or a name, to a Task."""

import difflib
import os
import re
from collections.abc import Sequence
from pathlib import Path

from recorder.model.errors import RecorderError
from recorder.model.folders import builtin_tasks_folder
from recorder.model.task import Start, Task
from recorder.model.toml_file import read_text, read_toml
from recorder.tasks.harbor.layout import is_terminal_bench, needs_container
from recorder.tasks.task_file import TaskFile, WorkspaceTable
lazy from recorder.tasks.harbor.loading import load_container_task

INSTRUCTION = "instruction.md"
TASK_FILE = "task.toml"
REMOTE_REPOSITORY = re.compile(r"[^/]+:")  # git's own rule: a colon before any slash


def load_task(folder: Path | str) -> Task:
    folder = Path(folder).resolve()
    if re.search("[\udc80-\udcff]", str(folder)):  # bytes that could not be decoded
        raise RecorderError(f"The path {str(folder)!r} is not text in this locale. Rename it, or set LANG=C.UTF-8.")
    _refuse_wrong_case(folder)
    if needs_container(folder):
        return load_container_task(folder, _task)
    instruction = _instruction(folder)
    file = read_toml(folder / TASK_FILE, TaskFile) if (folder / TASK_FILE).exists() else TaskFile()
    return _task(folder, file, instruction)


def _task(folder: Path, file: TaskFile, instruction: str) -> Task:
    return Task(
        name=folder.name,
        prompts=[instruction, *(turn.prompt.strip() for turn in file.turns)],
        checks=file.checks,
        start=_start(folder, file.workspace),
        folder=folder,
        timeout_sec=file.agent.timeout_sec,
        max_corrections=file.max_corrections,
        max_steps=file.agent.max_steps,
        description=file.metadata.description,
        tags=file.metadata.tags,
        held_out=file.metadata.held_out,
        ranked=file.metadata.ranked,
        builtin=folder.parent == builtin_tasks_folder(),
    )


def find_tasks(references: Sequence[str]) -> list[Task]:
    """Each reference is a task's folder, a folder of them, or a built-in name. A task named twice comes once."""
    tasks: dict[str, Task] = {}
    for reference in references:
        for task in map(load_task, _task_folders(reference)):
            first = tasks.setdefault(task.name, task)
            if first.folder != task.folder:
                raise RecorderError(
                    f"Two tasks are named '{task.name}': {first.folder} and {task.folder}. Rename one of the folders."
                )
    return list(tasks.values())


def find_task(reference: str) -> Task:
    task, *others = find_tasks([reference])
    if others:
        raise RecorderError(f"{reference} holds several tasks. Name one.")
    return task


def builtin_task_names() -> list[str]:
    return [folder.name for folder in _tasks_inside(builtin_tasks_folder())]


def is_task_folder(folder: Path) -> bool:
    return (folder / INSTRUCTION).is_file() or (folder / TASK_FILE).is_file() or is_terminal_bench(folder)


def _task_folders(reference: str) -> list[Path]:
    path = Path(reference)
    try:
        if path.name in (INSTRUCTION, TASK_FILE) and path.is_file():
            return [path.parent]
        if found := [path] if is_task_folder(path) else _tasks_inside(path):
            return found
    except OSError as error:
        raise RecorderError(f"Cannot read the task {reference!r:.80}: {error.strerror}. Check the path.") from None
    names = builtin_task_names()
    if reference in names:
        return [builtin_tasks_folder() / reference]
    if path.is_dir():
        raise RecorderError(f"{path} has no {INSTRUCTION}, nor a folder with one. Make a task with: recorder task new")
    nearest = difflib.get_close_matches(reference.lower(), names, n=1)
    hint = f"Did you mean '{nearest[0]}'?" if nearest else f"The built-in tasks are: {', '.join(names)}."
    raise RecorderError(f"{reference!r} is neither a folder nor a built-in task. {hint}")


def _tasks_inside(folder: Path) -> list[Path]:
    return sorted(filter(is_task_folder, folder.iterdir())) if folder.is_dir() else []


def _refuse_wrong_case(folder: Path) -> None:
    """A Task.toml that works on one system would be passed over in silence on another, checks and all."""
    for path in folder.glob("*"):
        expected = path.name.lower()
        if expected in (INSTRUCTION, TASK_FILE, "workspace") and not (folder / expected).exists():
            raise RecorderError(f"{path} is not read under that name. Rename it to {expected}.")


def _instruction(folder: Path) -> str:
    if not (folder / INSTRUCTION).is_file():
        raise RecorderError(f"{folder} has no {INSTRUCTION}. Name a task's folder, or write the prompt in that file.")
    if not (instruction := read_text(folder / INSTRUCTION).strip()):
        raise RecorderError(f"{folder / INSTRUCTION} is empty. Write the prompt in it.")
    if "\0" in instruction:
        raise RecorderError(f"{folder / INSTRUCTION} holds a NUL character. Save it as plain UTF-8 text.")
    return instruction


def _start(folder: Path, table: WorkspaceTable) -> Start:
    files = folder / "workspace"
    hide = [_resolved(folder, path) for path in table.hide]
    if table.git is None:
        return Start(folder=files if files.is_dir() else None, setup=table.setup, hide=hide)
    if any(files.glob("*")):
        raise RecorderError(f"{folder} has both a workspace/ folder and 'workspace.git' in {TASK_FILE}. Keep one.")
    # The repository need not exist any more: rescoring takes the files from the store.
    git = table.git if REMOTE_REPOSITORY.match(table.git) else str(_resolved(folder, table.git))
    return Start(git=git, commit=table.commit, setup=table.setup, hide=hide)


def _resolved(folder: Path, path: str) -> Path:
    return (folder / os.path.expanduser(path)).resolve()
