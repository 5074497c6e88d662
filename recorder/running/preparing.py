"""Put a task's starting files into the store, once for all its sessions."""

import hashlib
import json
import os
import re
import subprocess
from pathlib import Path

from pydantic import Field

from recorder.model.base import Model
from recorder.model.credentials import credential_values, without_secrets
from recorder.model.errors import RecorderError
from recorder.model.files import Tree
from recorder.model.scratch import scratch_folder
from recorder.model.session import Setting
from recorder.model.task import Start, Task, as_it_reads
from recorder.sandbox.choosing import Sandboxes, sandbox_for_run
from recorder.sandbox.executing import execute
from recorder.sandbox.sandbox import Access
from recorder.store import Store
from recorder.store.cache import read_cached, write_cached
from recorder.store.trees import read_tree, write_tree
from recorder.tasks.stored import store_task
from recorder.terminal.text import plain_text
from recorder.workspace.folders import ignores_in, snapshot_all, snapshot_folder
from recorder.workspace.ignores import IgnoreMatcher, git_output
lazy from recorder.sandbox.container.sandbox import prepare_container

SETUP_TIMEOUT_S = 3600
_NOT_FOR_AGENTS = re.compile(r"^(steps/[^/]+/)?(tests|run-tests|solution|scripts|task|instruction|README)(/|\.\w+$|$)")


class PreparedTask(Model):
    """All that a session needs of its task is in the store; the task's folder may change or be on another machine."""

    task: Task
    setting: Setting = Field(default_factory=Setting)
    version: str | None = None
    notes: list[str] = Field(default_factory=list)


def prepare_task(store: Store, task: Task, *, no_sandbox: bool = False) -> PreparedTask:
    start, notes = task.start, []
    stored = store_task(store, task)
    setting = Setting(snapshots=True, task_spec=stored.spec, task_files=stored.files)
    secrets = credential_values(os.environ)
    if start.in_place and start.folder:
        setting.start_tree, setting.ignores, snapshots = snapshot_folder(store, start.folder, "copy", secrets)
        tree, notes = snapshots.tree, snapshots.notes()
        setting.source = str(start.folder)
        setting.commit = (git_output(start.folder, "rev-parse", "HEAD") or "").strip() or None
    else:
        tree = prepare_container(store, task, setting) if task.environment else {}
        if task.environment and setting.workdir == "/":
            notes.append("The image's working folder is /, so changes are stored but not shown step by step.")
        if start.git:
            setting.commit, committed = _tree_of_commit(store, start)
            tree |= committed
        if start.folder:
            tree |= snapshot_all(store, start.folder, secrets)
        setting.start_tree, setting.ignores = write_tree(store, tree), ignores_in(store, tree)
    version = _version(task, tree, IgnoreMatcher(setting.ignores), read_tree(store, stored.files))
    if start.setup:
        setting.start_tree = _tree_after_setup(store, task, setting, no_sandbox)
    return PreparedTask(task=task, setting=setting, version=version, notes=notes)


def _version(task: Task, tree: Tree, matcher: IgnoreMatcher, task_files: Tree) -> str:
    """Of what the agent is given. Caches and git's own files change from run to run and do not count."""
    files = sorted((path, blob) for path, (_, blob) in tree.items() if blob and not matcher.ignored(path))
    if task.environment:  # by its recipe, since two builds of an image are seldom alike
        recipe = {path: blob for path, (_, blob) in task_files.items() if not _NOT_FOR_AGENTS.search(path)}
        files = [
            ("image", task.environment.image or ""),
            *sorted(recipe.items()),
            *(files if task.start.git or task.start.folder else []),
        ]
    prompts = list(map(as_it_reads, task.prompts))
    return hashlib.sha256(json.dumps([prompts, task.start.setup, files]).encode()).hexdigest()[:12]


def _tree_of_commit(store: Store, start: Start) -> tuple[str, Tree]:
    """A repository whose history ends at the commit, since the later ones hold the answer."""
    assert start.git is not None
    with scratch_folder() as scratch:
        source = Path(start.git)
        if not source.is_dir():
            source = scratch / "source"
            _git(scratch, "clone", "--quiet", "--bare", "--", start.git, str(source))
        wanted = start.commit or "HEAD"
        commit = git_output(source, "rev-parse", "--verify", "--end-of-options", f"{wanted}^{{commit}}")
        if not commit:
            raise RecorderError(f"{start.git} has no commit {wanted!r}. Correct [workspace] in task.toml.")
        commit = commit.strip()
        if cached := read_cached(store, f"commit {commit}"):
            return commit, read_tree(store, cached.decode())
        copy = scratch / "copy"
        _git(scratch, "init", "--quiet", "--template=", "--initial-branch=main", str(copy))
        _git(copy, "fetch", "--quiet", "--no-tags", "--update-shallow", "--no-write-fetch-head", str(source), commit)
        _git(copy, "reset", "--quiet", "--hard", commit)
        tree = snapshot_all(store, copy)
    write_cached(store, f"commit {commit}", write_tree(store, tree).encode())
    return commit, tree


def _git(folder: Path, *arguments: str) -> None:
    done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, stdin=subprocess.DEVNULL, check=False)
    if done.returncode:
        raise RecorderError(f"git {arguments[0]} failed: {_last_line(done.stderr)} Correct [workspace] in task.toml.")


def _tree_after_setup(store: Store, task: Task, setting: Setting, no_sandbox: bool) -> str:
    assert task.start.setup is not None
    sandbox = sandbox_for_run(task, scripted=False, no_sandbox=no_sandbox)
    key = f"setup {sandbox} {setting.start_tree} {task.start.setup}"
    if cached := read_cached(store, key):
        return cached.decode()
    with Sandboxes(store) as sandboxes, sandboxes.get(sandbox).start(setting) as place:
        snapshots = place.snapshots(())
        command = place.command(["sh", "-c", task.start.setup], without_secrets(os.environ), Access(network=True))
        result = execute(command, SETUP_TIMEOUT_S)
        if result.code != 0:
            raise RecorderError(
                f"The setup of {task.name} {result.problem or f'exited with {result.code}'}: "
                f"{_last_line(result.output)} Correct `setup` in task.toml."
            )
        snapshots.scan()
    tree = write_tree(store, snapshots.tree)
    write_cached(store, key, tree.encode())
    return tree


def _last_line(output: bytes) -> str:
    return plain_text(output).strip().rpartition("\n")[2][-300:].rstrip(".") + "."
