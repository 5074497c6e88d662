"""Agents from `recorder.toml`: any command, or a variant of another agent."""

import os
import re
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from recorder.agents.agent import Agent, Invocation, Launch
from recorder.agents.builtin import DUMMY_KEY
from recorder.agents.package import folders_to_run
from recorder.agents.settings import short_hash, without_logins
from recorder.model.base import WrittenByUser
from recorder.model.errors import RecorderError
from recorder.model.transcript import NativeLog


class Definition(WrittenByUser):
    command: list[str] | None = Field(None, min_length=1)
    extends: str | None = None
    model: str | None = None  # used when `-a` names none
    prompt: str = "{prompt}"
    args: list[str] = Field(default_factory=list)
    env: dict[str, str] = Field(default_factory=dict)
    pass_env: list[str] = Field(default_factory=list)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.command is None) == (self.extends is None):
            raise ValueError("an agent has either 'command' or 'extends'. Give it one of them")
        if "{prompt}" not in self.prompt:
            raise ValueError("'prompt' leaves out the task's prompt. Put {prompt} where it belongs")
        for name in self.env:
            if not name or "=" in name:
                raise ValueError(f'{name!r} cannot name a variable. Write env = {{ NAME = "value" }}')
        return self


class Definitions(WrittenByUser):
    agents: dict[str, Definition] = Field(default_factory=dict)


def _fill(template: str, **values: str) -> str:
    """In one pass, so that braces in a prompt stay as they are."""
    return re.sub(r"\{(\w+)\}", lambda found: values.get(found[1], found[0]), template)


class Command(Agent):
    """It keeps no log that we can read, so its sessions have a terminal and diffs but no tool calls."""

    def __init__(self, name: str, command: list[str], source: Path) -> None:
        self.name, self.source = name, source
        self.command = [_fill(word, here=str(source.parent)) for word in command]

    def _uses(self, placeholder: str) -> bool:
        return any(placeholder in word for word in self.command)

    def program(self) -> Path:
        word = os.path.expanduser(self.command[0])
        if found := shutil.which(self.source.parent / word if "/" in word else word):
            return Path(os.path.abspath(found))
        problem = "is not an executable file" if "/" in word else "is not on PATH"
        raise RecorderError(f"The program of the agent {self.name}, '{word}', {problem}. Correct {self.source}.")

    def invoke(self, launch: Launch) -> Invocation:
        values = {"prompt": launch.prompt, "model": launch.model or "", "turn": str(launch.turn)}
        argv = [str(launch.program), *(_fill(word, **values) for word in self.command[1:]), *launch.args]
        env = {}
        if launch.endpoint:
            env = {"OPENAI_BASE_URL": f"{launch.endpoint.url}/v1", "ANTHROPIC_BASE_URL": launch.endpoint.url}
        if launch.scripted:
            env |= {"OPENAI_API_KEY": DUMMY_KEY, "ANTHROPIC_API_KEY": DUMMY_KEY}
        return Invocation(argv, env, b"" if self._uses("{prompt}") else launch.prompt.encode())

    def resolve_model(self, model: str | None, workspace: Path | None) -> str | None:
        if self._uses("{model}") and not model:
            raise RecorderError(f"The command of {self.name} has {{model}} in it. Name one: -a {self.name}:MODEL")
        return model

    def needed_folders(self) -> list[Path]:
        scripts = [Path(word) for word in self.command[1:] if os.path.isabs(word) and os.path.isfile(word)]
        return list(dict.fromkeys([*folders_to_run(self.program()), *(script.parent for script in scripts)]))


class Variant(Agent):
    """Another agent under a new name, with what a definition adds to it."""

    def __init__(self, name: str, base: Agent, definition: Definition) -> None:
        self.name, self.base, self.definition = name, base, definition
        self.log_format, self.follow_ups, self.raw_terminal = base.log_format, base.follow_ups, base.raw_terminal
        self.history, self.history_files, self.logins = base.history, base.history_files, base.logins
        self.needs_solution, self.housekeeping, self.own_paths = base.needs_solution, base.housekeeping, base.own_paths

    def _for_base(self, launch: Launch) -> Launch:
        return replace(
            launch,
            prompt=_fill(self.definition.prompt, prompt=launch.prompt),
            args=[*self.definition.args, *launch.args],
            environment={**launch.environment, **self.definition.env},
        )

    def invoke(self, launch: Launch) -> Invocation:
        invocation = self.base.invoke(self._for_base(launch))
        # With an endpoint the launcher has the last word, so that requests cannot go elsewhere.
        env = self.definition.env | invocation.env if launch.endpoint else invocation.env | self.definition.env
        return replace(invocation, env=env)

    def read_log(self, launch: Launch) -> NativeLog:
        return self.base.read_log(self._for_base(launch))

    def resolve_model(self, model: str | None, workspace: Path | None) -> str | None:
        return self.base.resolve_model(model or self.definition.model, workspace)

    def credentials(self, model: str | None) -> set[str]:
        return self.base.credentials(model) | set(self.definition.pass_env)

    def fingerprint(self, scripted: bool) -> str:
        return short_hash([self.base.fingerprint(scripted), without_logins(self.definition.model_dump())])

    def login_to_keep(self, before: bytes, after: bytes) -> bytes:
        return self.base.login_to_keep(before, after)

    def settings_files(self) -> list[Path]:
        return self.base.settings_files()

    def credential_files(self) -> list[Path]:
        return self.base.credential_files()

    def program(self) -> Path:
        return self.base.program()

    def version(self) -> str | None:
        return self.base.version()

    def limitations(self) -> list[str]:
        return self.base.limitations()

    def needed_folders(self) -> list[Path]:
        return self.base.needed_folders()


def behind_variants(agent: Agent) -> Agent:
    return behind_variants(agent.base) if isinstance(agent, Variant) else agent
