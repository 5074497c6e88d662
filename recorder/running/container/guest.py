"""An agent as a guest in a task's container: its program, its own files and its keys, and nothing else of the user's."""

import os
import shutil
import sys
import uuid
from collections.abc import Collection
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from recorder.agents import live_log
from recorder.agents.agent import Agent, Invocation, Launch
from recorder.agents.baselines import Nop
from recorder.agents.builtin import BuiltinCli
from recorder.agents.custom import Definition, Variant, behind_variants
from recorder.agents.package import needs_node
from recorder.model.errors import RecorderError
from recorder.model.task import Task
from recorder.model.transcript import NativeLog
from recorder.running.agent_access import own_names
from recorder.running.container.linux_build import linux_build
from recorder.sandbox.container.agent import TOOLS, AgentContainer
from recorder.sandbox.container.engine import find_engine
from recorder.sandbox.container.place import solving
from recorder.sandbox.container.shell import OURS
from recorder.sandbox.container.variables import require_variables, resolved
from recorder.sandbox.own_folders import copy_own, outermost
from recorder.sandbox.sandbox import Access, AgentHome, AgentPlace, Guest
from recorder.workspace.watching import WorkspaceWatcher
lazy from recorder.traffic.server import ModelServer

_PACKAGES = f"{OURS}/node_modules"
_SYSTEM_FOLDERS = {"/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin"}
_ALWAYS_INHERITED = ("TERM", "LANG", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy")


def require_fit(agent: Agent, task: Task, *, served_by_us: bool, here: bool) -> None:
    """Refuse what could only fail in the container. `served_by_us`: its model is behind our own server."""
    assert task.environment is not None
    original, environment = behind_variants(agent), task.environment
    if agent.needs_solution and not any(stage.solution for stage in environment.stages):
        raise RecorderError(f"{task.name} has no solution script for {agent.name} to run. Write one, or leave it out.")
    if isinstance(original, BuiltinCli):
        if original.package.registry != "npm":
            raise RecorderError(
                f"{agent.name} needs this machine's Python, and {task.name} runs in a container. Leave one out."
            )
        if not environment.network and not served_by_us:
            raise RecorderError(
                f"{task.name} allows no network, so {agent.name} could not reach its model. "
                "Pass --tape, which lets only the model's traffic through."
            )
    if here:
        require_variables(task)
        resolved(environment.solution_variables if agent.needs_solution else {})
        if served_by_us and not environment.network and not find_engine().network_within_reach:
            raise RecorderError(
                f"{task.name} allows no network, and this engine offers no other way to the model. Use podman on Linux."
            )
        _program(original)


def _program(agent: Agent) -> tuple[list[str], dict[str, Path]]:
    """How it is started inside, and what must be mounted for that."""
    if isinstance(agent, Nop):
        return ["/bin/sh"], {}
    program = agent.program()
    if not isinstance(agent, BuiltinCli):  # a program of the system's, such as sh, is taken from the image
        folders = {
            str(folder): folder.resolve() for folder in agent.needed_folders() if str(folder) not in _SYSTEM_FOLDERS
        }
        return [program.name if str(program.parent) in _SYSTEM_FOLDERS else str(program)], folders
    helpers = {name: Path(found).resolve() for name in ("node", "rg") if (found := shutil.which(name))}
    if sys.platform != "linux":
        program, helpers = linux_build(agent.package)
    real, node = program.resolve(), needs_node(program)
    tools = {f"{TOOLS}/{name}": path for name, path in helpers.items() if node or name != "node"}
    if packages := [folder for folder in real.parents if folder.name == "node_modules"]:
        tools[_PACKAGES], inside = packages[-1], f"{_PACKAGES}/{real.relative_to(packages[-1])}"
    else:
        inside = f"{TOOLS}/{program.name}"
        tools[inside] = real
    return [f"{TOOLS}/node", inside] if node else [inside], tools


class InContainer(Variant):
    def __init__(self, agent: Agent, place: AgentPlace) -> None:
        assert isinstance(place, AgentContainer)
        super().__init__(agent.name, agent, Definition(extends=agent.name))
        self._place, self._environment = place, place.environment
        self._argv, self._tools = _program(behind_variants(agent))
        if self.log_format and self._environment.new_conversations:
            place.setting.log_format = live_log.LOG_FORMAT  # which joins several conversations into one session

    def invoke(self, launch: Launch) -> Invocation:
        if self.needs_solution:
            script = solving(self._environment.stages[launch.turn - 1])
            return Invocation([*self._argv, "-c", script], resolved(self._environment.solution_variables))
        own = self._conversation(launch, launch.turn)
        if not own.state.exists():
            own.state.mkdir()
            own.state.chmod(0o777)
            (own.state / "history").symlink_to(launch.state / "history")
        invocation = self.base.invoke(own)
        return replace(invocation, argv=[*self._argv, *invocation.argv[1:]])

    def read_log(self, launch: Launch) -> NativeLog:
        if not (self._environment.new_conversations and self.base.log_format):
            return self.base.read_log(launch)
        logs: dict[str, NativeLog] = {}
        for turn in range(1, launch.turn + 1):
            if (own := self._conversation(launch, turn)).state.exists():
                # A CLI's history folder still holds the earlier conversations.
                earlier = {part for log in logs.values() for part in log.values()}
                logs[str(turn)] = {name: part for name, part in self.base.read_log(own).items() if part not in earlier}
        return live_log.pack(self.base.log_format, 0, logs) if any(logs.values()) else {}

    def _conversation(self, launch: Launch, turn: int) -> Launch:
        if not self._environment.new_conversations:
            return launch
        if turn == 1:
            return replace(launch, turn=1)
        conversation = str(uuid.uuid5(uuid.UUID(launch.conversation), str(turn)))
        return replace(launch, turn=1, conversation=conversation, state=launch.state / f"conversation-{turn}")

    def set_stage(self, task_turn: int, turn: int, watcher: WorkspaceWatcher) -> None:
        """What the task puts in the workspace for a turn is not the agent's work."""
        with watcher.persons_edits(turn) if self._environment.stages[task_turn - 1].files else nullcontext():
            self._place.begin_turn(task_turn)

    def move_in(self, launch: Launch, access: Access, server: ModelServer | None) -> Access:
        """Start the container. Call it after the first `invoke`, which may write configuration."""
        original = behind_variants(self)
        extra = original.instruction_files() if isinstance(original, BuiltinCli) and access.home else []
        wanted = own_names(self) | {
            os.path.relpath(path, launch.home) for path in extra if path.exists() and path.is_relative_to(launch.home)
        }
        names = outermost({os.path.normpath(name) for name in wanted if not os.path.isabs(name)})
        home = {name: _own_copy(name, launch.home, access.home) for name in names}
        home = {name: path for name, path in home.items() if path.exists()}
        # A variable may name one of them by its path on this machine.
        backed_by = {launch.home / name: path for name, path in home.items()} | dict(access.backed_by)
        home |= {
            str(path.relative_to(launch.home)): real
            for path, real in access.backed_by.items()
            if path.is_relative_to(launch.home)
        }
        guest = Guest(
            tools=self._tools,
            home=home,
            variables=self._inherited(launch, backed_by),
            server=server,
            needs_solution=self.needs_solution,
        )
        access = replace(access, backed_by=backed_by, guest=guest)
        self._place.admit(access)
        return access

    def _inherited(self, launch: Launch, own_folders: Collection[Path]) -> set[str]:
        """Its keys, what goes with them (ANTHROPIC_BASE_URL with ANTHROPIC_API_KEY), and its own settings."""
        keys = self.credentials(launch.model)
        families = {name.partition("_")[0] for name in keys} | {behind_variants(self).name.upper()}
        moved = {str(folder) for own in own_folders for folder in (own, own.parent)} - {str(launch.home)}
        related = {
            name for name, value in launch.environment.items() if name.partition("_")[0] in families or value in moved
        }
        return {*keys, *related, *_ALWAYS_INHERITED}


def _own_copy(name: str, home: Path, sandbox_home: AgentHome | None) -> Path:
    """Of the user's file or folder, without past sessions. An empty HOME of the session's own needs no copy."""
    source = home / name
    copy = sandbox_home.upper / name if sandbox_home else source
    copy.parent.mkdir(parents=True, exist_ok=True)
    if sandbox_home and source.exists():
        copy_own(source, copy, {home / history for history in sandbox_home.history})
    elif not copy.suffix:
        copy.mkdir(exist_ok=True)
    return copy
