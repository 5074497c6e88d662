"""A stored state of a task's container, brought back."""

import os
import shlex
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from itertools import batched
from pathlib import Path

from recorder.model.command import Command
from recorder.model.environment import Healthcheck, Stage
from recorder.model.files import Overlay, Tree
from recorder.model.session import Setting
from recorder.sandbox.container.blueprint import Blueprint
from recorder.sandbox.container.engine import log_tail
from recorder.sandbox.container.files import put_files
from recorder.sandbox.container.image import files_under
from recorder.sandbox.container.layers import Details, Layer, read_layer
from recorder.sandbox.container.shell import OUTBOX, Container, Mount
from recorder.sandbox.container.variables import resolved
from recorder.sandbox.executing import Result, execute
from recorder.sandbox.sandbox import Access
from recorder.store.trees import read_tree
from recorder.workspace.folders import snapshot_all
from recorder.workspace.restore import write_entries

SETUP_TIMEOUT_S = 3600
_HARBORS_FOLDERS = "/logs/agent /logs/verifier /logs/artifacts"
_IDLE = ("sh", "-c", "sleep infinity")  # what Harbor hands to an image's entry point
_IMAGES_OWN = ("PATH", "HOME", "PWD", "TMPDIR")


def run_script(path: str, *, in_bash: bool = False) -> str:
    """A shell line. A script that names no interpreter is taken for bash's."""
    quoted = shlex.quote(path)
    by_bash = f"bash {quoted}" if in_bash else f"bash -c {shlex.quote(quoted)}"
    return f"if command -v bash >/dev/null; then {by_bash}; else {quoted}; fi"


class ContainerPlace:
    """The container starts when it is first needed, since only then is it known what to mount."""

    # An agent's workspace is a folder of ours, so that we see each change. A check's is copied in, since a file
    # cannot be renamed or linked across a mount, and verifiers do that.
    mounts_workspace = False

    def __init__(self, blueprint: Blueprint, setting: Setting, overlay: Overlay, scratch: Path) -> None:
        self.blueprint, self.store, self.environment = blueprint, blueprint.store, blueprint.environment
        self.folder, self.cwd = scratch / "workspace", Path(setting.workdir or "/")
        self.user = self.environment.user or (blueprint.image.user if blueprint.image else "root")
        self._prefix = f"{self.cwd}/".lstrip("/")  # of the workspace's paths in a layer; empty if it is the root
        self._cleanup = ExitStack()
        self._container: Container | None = None
        outside = setting.outside_tree
        first = read_layer(self.store, outside, 0) if outside else Layer()
        self.layer = read_layer(self.store, outside) if outside else first
        self._home, self._details = first.home, first.details | self.layer.details
        self._files = first.files | self.layer.files
        tree = {**(read_tree(self.store, setting.start_tree) if setting.start_tree else {}), **overlay}
        self.tree: Tree = {path: entry for path, entry in tree.items() if entry}
        self.folder.mkdir()
        self.folder.chmod(0o755)
        self._mounted = self.mounts_workspace and bool(self._prefix)
        if self.mounts_workspace:
            write_entries(self.store, self.tree, self.folder, self._modified_at)

    def _modified_at(self, path: str) -> float:
        return self._details.get(self._prefix + path, Details()).modified_at or time.time()

    @property
    def container(self) -> Container:
        assert self._container is not None
        return self._container

    def open(self, network: bool | str, mounts: Sequence[Mount] = ()) -> None:
        """`network` may also name one."""
        blueprint, environment = self.blueprint, self.environment
        workspace = [Mount(self.folder, str(self.cwd), writable=True)] if self._mounted else []
        self._container = self._cleanup.enter_context(closing(blueprint.container(network, [*workspace, *mounts])))
        assert blueprint.image is not None
        self._restore_files()
        if self.has_services:
            service = shlex.join([*blueprint.image.entrypoint, *(environment.command or _IDLE)])
            execute(self.shell(f"exec {service}", {}, blueprint.image.user, how="detached"), SETUP_TIMEOUT_S)

    @property
    def has_services(self) -> bool:
        return bool(self.environment.command or (self.blueprint.image and self.blueprint.image.entrypoint))

    def _restore_files(self) -> None:
        """All that could not be done from outside: other folders, owners, special bits and attributes."""
        workdir = shlex.quote(str(self.cwd))
        lines = [f": >{OUTBOX}/started; mkdir -p {_HARBORS_FOLDERS}; chmod 777 {_HARBORS_FOLDERS}"]
        if self._mounted:
            lines.append(f"[ -O {workdir} ] || chown -hR 0:0 {workdir}")
        elif self._prefix:
            lines.append(f"rm -rf {workdir}; mkdir -p {workdir}")
        if removed := [f"/{path}" for path in self.layer.removed]:
            lines += [f"rm -rf {shlex.join(some)}" for some in batched(removed, 500, strict=False)]
        self.container.order("\n".join(lines))
        inside = {self._prefix + path: entry for path, entry in self.tree.items()}
        unusual = {
            path: entry
            for path, entry in inside.items()
            if not self._mounted
            or entry.mode & 0o7000
            or self._details.get(path, Details())._replace(modified_at=None) != Details()
        }
        put_files(self.container, self.store, unusual | self._files, self._details)

    def shell(self, script: str, variables: Mapping[str, str], user: str | None = None, *, how: str = "") -> Command:
        """In the working folder; by default as the agent's user."""
        user = user or self.user
        home = {"HOME": self._home} if user == self.user else {}
        everything = {**home, **resolved(self.environment.variables), **variables}
        return self.container.command(
            f"cd {shlex.quote(str(self.cwd))} || exit 126\n{script}", everything, user, how=how
        )

    def command(self, argv: Sequence[str], env: Mapping[str, str], access: Access) -> Command:
        """For a check that is no verifier."""
        if self._container is None:
            for folder in access.writable:
                open_to_all(folder)
            self.open(access.network, [Mount(folder, str(folder), writable=True) for folder in access.writable])
            self.wait_until_healthy(self.environment.healthcheck)
        for folder in access.readable:
            self.put(snapshot_all(self.store, folder), str(folder))
        return self.shell(f"exec {shlex.join(argv)}", own_variables(env))

    def put(self, files: Tree, folder: str) -> None:
        placed = {f"{folder}/{path}".lstrip("/"): entry for path, entry in files.items()}
        put_files(self.container, self.store, placed, {})

    def wait_until_healthy(self, check: Healthcheck | None) -> str | None:
        """Why it never was, or None."""
        began, failures = time.monotonic(), 0
        while check:
            starting = time.monotonic() - began < check.start_period_sec
            line = f'exec "$(command -v bash || echo /bin/sh)" -c {shlex.quote(check.command)}'
            result = execute(self.shell(line, {}), check.timeout_sec)
            if result.code == 0:
                break
            failures += not starting
            if failures >= check.retries:
                return f"The task's health check {_failure(result)}. Correct the task."
            time.sleep(check.start_interval_sec if starting else check.interval_sec)
        return None

    def set_stage(self, stage: Stage, task_files: Tree) -> str | None:
        """Why it could not be set, or None."""
        files = files_under(task_files, stage.files) if stage.files else {}
        self.put(files, str(self.cwd))
        if "setup.sh" in files:
            result = execute(self.shell(run_script("./setup.sh", in_bash=True), {}), SETUP_TIMEOUT_S)
            if result.code != 0:
                return f"{stage.files}/setup.sh {_failure(result)}. Correct the task."
        return self.wait_until_healthy(stage.healthcheck)

    def put_solution(self, stage: Stage, task_files: Tree) -> None:
        if stage.solution in task_files and stage.solution:
            folder, _, name = stage.solution.rpartition("/")
            files = files_under(task_files, folder) if folder else {name: task_files[name]}
            self.put(files | {name: files[name]._replace(mode=files[name].mode | 0o555)}, "/solution")

    def close(self) -> None:
        self._cleanup.close()


def solving(stage: Stage) -> str:
    """The shell line that runs the stage's solution.

    Its output goes to a file first, so that a server which it leaves running still has somewhere to write.
    """
    if not stage.solution:
        return ":"
    folder, _, name = stage.solution.rpartition("/")
    run = run_script(f"/solution/{name}", in_bash=not folder)
    log = "/logs/agent/oracle.txt"
    return f"export DEBIAN_FRONTEND=noninteractive; {run} </dev/null >{log} 2>&1; code=$?; cat {log}; exit $code"


def own_variables(env: Mapping[str, str], inherited: Sequence[str] = ()) -> dict[str, str]:
    """Without those that only describe this machine."""
    return {
        name: value
        for name, value in env.items()
        if name not in _IMAGES_OWN and (name in inherited or os.environ.get(name) != value)
    }


def open_to_all(path: Path) -> None:
    """The container's users are not ours. The scratch folder around it keeps this machine's other users out."""
    for each in (path, *path.rglob("*")):
        if not each.is_symlink():
            each.chmod(each.stat().st_mode | (0o777 if each.is_dir() else 0o666))


def _failure(result: Result) -> str:
    return f"{result.problem or f'exited with {result.code}'}: {log_tail(result.output)}"
