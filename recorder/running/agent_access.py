"""What an agent inherits and may reach during a run."""

import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from recorder.agents.agent import Agent, Launch
from recorder.model.credentials import without_secrets
from recorder.model.task import Task
from recorder.sandbox.own_folders import copy_own, outermost
from recorder.sandbox.privacy import answers_to
from recorder.sandbox.sandbox import Access, AgentHome

# Credential folders that a provider's own library reads, by the prefix of the variables that go with them.
_CLOUD_LOGINS = {"AWS_": ".aws", "AZURE_": ".azure", "GOOGLE_APPLICATION_": ".config/gcloud"}


def agent_environment(agent: Agent, model: str | None, offline_home: Path | None) -> dict[str, str]:
    """With a home of its own the agent talks only to our server, and gets nothing of the user's but their tools."""
    if offline_home is None:
        inherited = without_secrets(os.environ, agent.credentials(model))
    else:
        temporary = offline_home.with_name("tmp")
        temporary.mkdir(exist_ok=True)
        inherited = {"PATH": os.environ.get("PATH", os.defpath), "HOME": str(offline_home), "TMPDIR": str(temporary)}
    inherited.pop("RECORDER_DB", None)
    # The recording has a fixed size and kind of terminal, whatever the one that started it.
    terminal = {name: value for name, value in inherited.items() if name not in ("COLUMNS", "LINES")}
    return {"LANG": "C.UTF-8", **terminal, "TERM": "xterm-256color"}


def agent_access(agent: Agent, launch: Launch, task: Task, sandbox_home: Path) -> Access:
    access = Access(
        network=True,
        readable=[launch.solution] if launch.solution else [],
        writable=[launch.state],
        hidden=answers_to(task),
        tools=agent.needed_folders(),
    )
    if not launch.confined:
        return access
    own_home = launch.home != Path.home()
    histories = {
        launch.home / name: launch.history_folder(name)
        for name in agent.history
        if not (own_home and os.path.isabs(name))
    }
    for folder in histories.values():
        folder.mkdir(parents=True, exist_ok=True)
    if own_home:
        return replace(access, backed_by=histories)

    past = [*histories, *(path.resolve() for pattern in agent.history_files for path in launch.home.glob(pattern))]
    own = outermost(own_names(agent))
    moved = {Path(name): _copy_of(name, sandbox_home, past) for name in own if os.path.isabs(name)}
    return replace(
        access,
        revealed=[launch.home / name for name in (*agent.logins, *_cloud_logins(agent, launch.model))],
        tools=[*access.tools, *(path for path in agent.settings_files() if not path.is_relative_to(launch.home))],
        backed_by=moved | histories,
        home=AgentHome(sandbox_home, own, [os.path.relpath(path, launch.home) for path in past]),
    )


def own_names(agent: Agent) -> set[str]:
    """The files and folders that it writes to, some within others."""
    return {*agent.own_paths, *(os.path.dirname(name) for name in (*agent.history, *agent.logins))} - {""}


def as_written(name: str, sandbox_home: Path) -> Path:
    """Where we find what a confined agent writes to one of its own paths."""
    return sandbox_home.with_name("moved") / name.lstrip("/") if os.path.isabs(name) else sandbox_home / name


def _copy_of(folder: str, sandbox_home: Path, past: Collection[Path]) -> Path:
    """Outside HOME nothing can be written, so a folder that the user has moved there is swapped for a copy."""
    os.makedirs(folder, exist_ok=True)
    copy = as_written(folder, sandbox_home)
    copy_own(Path(folder), copy, past)
    return copy


def _cloud_logins(agent: Agent, model: str | None) -> list[str]:
    named = agent.credentials(model)
    return [folder for prefix, folder in _CLOUD_LOGINS.items() if any(name.startswith(prefix) for name in named)]
