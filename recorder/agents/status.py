"""Which agents are usable here, found out without starting a session."""

from pathlib import Path

from pydantic import Field

from recorder.agents.builtin import BuiltinCli
from recorder.agents.custom import behind_variants
from recorder.agents.package import reported_version
from recorder.agents.registry import agent_names, find_agent
from recorder.model.base import Model
from recorder.model.errors import RecorderError


class AgentStatus(Model):
    name: str
    installed: bool = False
    program: Path | None = None
    version: str | None = None
    model: str | None = None  # what a run uses when `-a` names none
    follow_ups: bool | None = None
    problems: list[str] = Field(default_factory=list)  # what would stop `run -a NAME`
    limitations: list[str] = Field(default_factory=list)


def agent_statuses() -> list[AgentStatus]:
    return [_status(name) for name in agent_names()]


def _status(name: str) -> AgentStatus:
    status = AgentStatus(name=name)
    try:
        agent = find_agent(name)
        status.follow_ups, status.limitations = agent.follow_ups, agent.limitations()
        status.program = agent.program()
        status.installed, status.version = True, agent.version()
        cli = original if isinstance(original := behind_variants(agent), BuiltinCli) else None
        if cli and not status.version:
            status.version = reported_version(status.program)
        status.model = agent.resolve_model(None, Path.cwd())
        if cli and not cli.has_login(status.model):
            raise RecorderError(f"No login or key was found. If {status.model} needs one, log in to {cli.name}.")
    except RecorderError as error:
        status.problems.append(str(error))
    return status
