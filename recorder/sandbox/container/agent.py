"""The container in which an agent works."""

import os
import posixpath
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from recorder.model.command import Command, Exit, Halt
from recorder.model.errors import RecorderError
from recorder.model.files import Overlay
from recorder.model.session import Setting
from recorder.sandbox.container.blueprint import Blueprint
from recorder.sandbox.container.changes import (
    ContainerSnapshots,
    beyond_files,
    changed_in_workspace,
    changed_outside,
    memory_kills,
)
from recorder.sandbox.container.files import is_pipe, is_within
from recorder.sandbox.container.layers import Layer, with_layer
from recorder.sandbox.container.place import ContainerPlace, open_to_all, own_variables
from recorder.sandbox.container.serving import served_inside
from recorder.sandbox.container.shell import OURS, OUTBOX, Mount
from recorder.sandbox.privacy import always_hidden
from recorder.sandbox.sandbox import Access, Guest
from recorder.workspace.snapshots import UNSURE, Snapshots, signature

TOOLS = f"{OURS}/bin"  # last on the agent's PATH
_KILLED = 128 + 9
# With job control the agent gets a process group of its own, so that what it leaves running is not hung up on.
_START_AGENT = f"""\
export PATH="$PATH:{TOOLS}"
set -m
/bin/sh -c 'echo $$ >{OUTBOX}/agent; exec "$@"' agent {{}}
exit $?"""
# Ending the engine's client leaves the agent running.
_STOP_AGENT = f'read -r pid <{OUTBOX}/agent && [ "$pid" -gt 1 ] && [ -d "/proc/$pid" ] && kill -9 "-$pid" "$pid"'


class AgentContainer(ContainerPlace):
    """If it fails, the turn ends as an error and the batch goes on."""

    mounts_workspace = True

    def __init__(self, blueprint: Blueprint, setting: Setting, overlay: Overlay, scratch: Path) -> None:
        super().__init__(blueprint, setting, overlay, scratch)
        self.setting = setting
        self._signatures = {path: signature(os.lstat(self.folder / path)) for path in self.tree}
        self._snapshots = ContainerSnapshots(self.store, self.folder)
        self._scratch, self._guest = scratch, Guest()
        self._shared: list[str] = []
        self._problem: str | None = None
        self._stage = self._memory_kills = 0

    @contextmanager
    def _noting_problems(self) -> Iterator[None]:
        try:
            yield
        except RecorderError as error:
            self._problem = self._problem or str(error)

    @property
    def is_root(self) -> bool:
        return self.user.partition(":")[0] in ("root", "0")

    def admit(self, access: Access) -> None:
        self._guest = guest = access.guest or Guest()
        network: bool | str = self.environment.network and access.network
        within_reach = self.blueprint.engine.network_within_reach
        if guest.server and not within_reach and self.environment.network:
            network = "host"
        with self._noting_problems():
            self.open(network, self._mounts(access))
            self._hand_over_home()
            if guest.server and within_reach:
                self._cleanup.enter_context(served_inside(self.container, guest.server))
            self._problem = self.wait_until_healthy(self.environment.healthcheck)

    def _mounts(self, access: Access) -> list[Mount]:
        written = {str(path): path for path in access.writable}
        written |= {str(path): real for path, real in access.backed_by.items()}
        written |= {posixpath.join(self._home, path): real for path, real in self._guest.home.items()}
        self._shared = list(written)
        for real in () if self.is_root else written.values():
            open_to_all(real)
        mounts = [Mount(real, path, writable=True) for path, real in written.items()]
        (empty := self._scratch / "empty").mkdir()
        hidden = {path.resolve() for path in (*always_hidden(self.store), *access.hidden) if path.exists()}
        for inside, tool in self._guest.tools.items():
            mounts.append(Mount(tool, inside))
            within = {path for path in hidden if tool in path.parents}
            for path in (path for path in within if within.isdisjoint(path.parents)):
                mounts.append(Mount(empty if path.is_dir() else Path(os.devnull), f"{inside}/{path.relative_to(tool)}"))
        return sorted(mounts, key=lambda mount: mount.target)

    def _hand_over_home(self) -> None:
        """The engine makes the folders that lead to a mount as root."""
        folders = {str(folder) for path in self._guest.home for folder in PurePosixPath(path).parents} - {"."}
        if folders and not self.is_root:
            self.container.order(f"cd {shlex.quote(self._home)} && chown {shlex.join([self.user, *folders])}")

    def snapshots(self, secrets: Sequence[bytes]) -> Snapshots:
        signatures = {**self._signatures, "": UNSURE}
        self._snapshots = ContainerSnapshots(self.store, self.folder, dict(self.tree), signatures, secrets)
        return self._snapshots

    def stop_following(self) -> None:
        """Until the next turn."""
        self._snapshots.paused = True

    def begin_turn(self, task_turn: int) -> None:
        self._snapshots.paused = False
        if self._problem or task_turn == self._stage:
            return
        self._stage, stage = task_turn, self.environment.stages[task_turn - 1]
        with self._noting_problems():
            self._problem = self.set_stage(stage, self.blueprint.task_files)
            if self._guest.needs_solution:
                self.put_solution(stage, self.blueprint.task_files)

    def command(self, argv: Sequence[str], env: Mapping[str, str], access: Access) -> Command:
        if self._problem:
            raise RecorderError(self._problem)
        self._memory_kills = memory_kills(self.container)
        variables = own_variables(env, list(self._guest.variables))
        # Docker sets the size only after the program has started, which may have asked by then.
        sizing = f"stty rows {self.setting.rows} cols {self.setting.columns} </dev/tty 2>/dev/null\n"
        return self.shell(sizing + _START_AGENT.format(shlex.join(argv)), variables, how="terminal")

    def finish_turn(self, setting: Setting, ended: Exit) -> Exit:
        if not self._problem:
            with self._noting_problems():
                if ended.halt:
                    self.container.order(_STOP_AGENT)
                if os.geteuid():  # so that we can read its log, whoever it ran as
                    self.container.order(f"chmod -R a+rX {shlex.join(self._shared)}")
                self.layer = self._take_layer()
                setting.outside_tree = with_layer(self.store, setting.outside_tree, self.layer)
                if ended.code == _KILLED and not ended.halt and memory_kills(self.container) > self._memory_kills:
                    limit = f" at the task's {self.environment.memory_mb} MB" if self.environment.memory_mb else ""
                    self._problem = f"The agent was killed for lack of memory{limit}. Raise memory_mb in task.toml."
        if self._problem and not (ended.halt and ended.halt.stop == "interrupted"):
            return ended._replace(halt=Halt("launch", self._problem))
        return ended

    def _take_layer(self) -> Layer:
        assert self.blueprint.image is not None
        prefix, container = self._prefix, self.container
        outside, removed = changed_outside(container)
        changed, closed = changed_in_workspace(self.folder, self._signatures) if prefix else ([], [])
        whole = [prefix + path for path in closed]
        # The engine's list does not cover volumes.
        whole += [name.strip("/") for name in self.blueprint.image.volumes if not is_within(name, [str(self.cwd)])]
        workspace = [prefix + path for path in changed]
        layer = self._snapshots.take(container, [*outside, *filter(None, [prefix[:-1]]), *workspace], whole)
        for path in workspace:  # their content is among the session's changes
            if path in layer.files and not is_pipe(layer.files[path]):
                del layer.files[path]
        layer.removed = removed
        layer.unsaved += beyond_files(container) or (["the state of its services"] if self.has_services else [])
        return layer
