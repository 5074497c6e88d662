"""What an agent inherits and may reach during a run."""

import os
from pathlib import Path

from recorder.agents.agent import Agent, Launch
from recorder.model.credentials import without_secrets
from recorder.model.task import Task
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
    own_home = launch.home != Path.home()
    histories = {launch.home / history: launch.history_folder(history) for history in agent.history}
    if launch.confined:
        for folder in histories.values():
            folder.mkdir(parents=True, exist_ok=True)
    named = agent.credentials(launch.model)
    clouds = [folder for prefix, folder in _CLOUD_LOGINS.items() if any(name.startswith(prefix) for name in named)]
    own_folders = {os.path.dirname(path) or path for path in (*agent.history, *agent.logins)}
    return Access(
        network=True,
        readable=[launch.solution] if launch.solution else [],
        writable=[launch.state],
        hidden=answers_to(task),
        revealed=[] if own_home else [launch.home / path for path in (*agent.logins, *clouds)],
        tools=agent.needed_folders(),
        backed_by=histories,
        home=None if own_home else AgentHome(sandbox_home, sorted(own_folders), agent.history),
    )
