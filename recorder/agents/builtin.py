"""What the launchers of the built-in CLIs share."""

import os
import shutil
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from recorder.agents.agent import Agent, Invocation, Launch
from recorder.agents.package import Package, folders_to_run, needs_node
from recorder.agents.parsing.json_text import load_json
from recorder.agents.parsing.values import record
from recorder.agents.providers import provider_credentials
from recorder.agents.settings import file_hashes, read_settings, short_hash, variables_named, without_logins
from recorder.model.errors import RecorderError
from recorder.model.script import SCRIPTED

DUMMY_KEY = "scripted"
SCRIPTED_PROVIDER = SCRIPTED.rstrip("/")


@dataclass(frozen=True)
class UserFolder:
    """A CLI's folder under HOME, which an environment variable can move."""

    default: str  # relative to HOME
    path: Path  # where the user has it

    def under_home(self, *names: str) -> list[str]:
        """Where these lie by default, then where the user has moved them."""
        moved = self.path.relative_to(Path.home()) if self.path.is_relative_to(Path.home()) else self.path
        return [(folder / name).as_posix() for folder in dict.fromkeys([Path(self.default), moved]) for name in names]

    def globs(self, *patterns: str) -> list[str]:
        """The same, but always relative to HOME."""
        return [os.path.relpath(Path.home() / pattern, Path.home()) for pattern in self.under_home(*patterns)]

    def history(self, launch: Launch, name: str) -> Path:
        """Where we can read what the CLI writes to its history folder `name`."""
        return launch.history_folder(self.under_home(name)[0 if launch.scripted else -1])


class BuiltinCli(Agent):
    """A launcher says how to start a turn (`command`), and apart from that where its model requests go."""

    package: Package
    example_model: str
    needs_provider = False  # a model must be named as provider/name

    def __init__(self, variant_env: Mapping[str, str]) -> None:
        self._variant_env = dict(variant_env)

    def variable(self, name: str) -> str:
        """As the CLI will find it in its environment."""
        return self._variant_env.get(name, os.environ.get(name, ""))

    def user_folder(self, variable: str, default: str) -> UserFolder:
        return UserFolder(default, Path(self.variable(variable) or Path.home() / default).expanduser().absolute())

    @abstractmethod
    def command(self, launch: Launch) -> Invocation:
        """The turn, on whatever provider the CLI is set up for."""

    @abstractmethod
    def use_scripted(self, launch: Launch, url: str) -> dict[str, str]:
        """Set up the empty HOME for the scripted model at `url`. Returns the environment that goes with that."""

    @abstractmethod
    def configured_model(self, workspace: Path | None) -> str | None:
        """The model that the project or the user has chosen."""

    @abstractmethod
    def past_sessions(self) -> dict[Path, list[str]]:
        """Where the user's own sessions lie: folders, each with globs for what `import` reads there."""

    def instruction_files(self) -> list[Path]:
        """The user's other files and folders that shape a run: rules, skills, sub-agents."""
        return []

    def user_settings(self) -> list[dict[str, Any]]:
        return [settings for settings in map(read_settings, self.settings_files()) if settings]

    def invoke(self, launch: Launch) -> Invocation:
        if launch.turn == 1:
            _start_mark(launch).touch()
        command = self.command(launch)
        if not (launch.endpoint and launch.scripted):
            return command
        return Invocation(command.argv, command.env | self.use_scripted(launch, launch.endpoint.url), command.stdin)

    def program(self) -> Path:
        if not (program := self.package.find_program()):
            raise RecorderError(f"{self.name} is not installed. Get it with: recorder agents install {self.name}")
        if needs_node(program) and not shutil.which("node"):
            raise RecorderError(f"{self.name} needs Node.js, which is not on PATH. Install it.")
        return program

    def version(self) -> str | None:
        program = self.package.find_program()
        return self.package.version_of(program) if program else None

    def resolve_model(self, model: str | None, workspace: Path | None) -> str:
        chosen = model or self.configured_model(workspace)
        example = f"as in: -a {self.name}:{self.example_model}"
        if not chosen:
            raise RecorderError(f"No model is set for {self.name}, which would pick one by itself. Name one, {example}")
        if self.needs_provider and "/" not in chosen:
            raise RecorderError(f"{self.name} needs the provider of the model '{chosen}'. Name both, {example}")
        return chosen

    def own_credentials(self, model: str | None) -> set[str]:
        """The variables that the CLI reads without being told to."""
        return provider_credentials(model)

    def credentials(self, model: str | None) -> set[str]:
        if model and model.startswith(SCRIPTED):
            return set()
        return self.own_credentials(model) | variables_named(self.user_settings())

    def has_login(self, model: str | None) -> bool:
        """A guess: a key may also be in a keychain, or not be needed."""
        saved = any((Path.home() / login).is_file() for login in self.logins)
        inline = any(settings != without_logins(settings) for settings in self.user_settings())
        return saved or inline or any(map(self.variable, self.credentials(model)))

    def login_to_keep(self, before: bytes, after: bytes) -> bytes:
        """A refresh replaces tokens. The model's commands can write there too, so anything else is dropped."""
        old, new = record(load_json(before)), record(load_json(after))
        return after if old and all(key in new for key in old) else before

    def fingerprint(self, scripted: bool) -> str:
        if scripted:  # it gets an empty HOME
            return short_hash([[], {}])
        settings = [shaping for shaping in map(without_logins, self.user_settings()) if shaping]
        return short_hash([settings, file_hashes(self.instruction_files())])

    def needed_folders(self) -> list[Path]:
        helpers = [Path(found).absolute() for name in ("node", "rg") if (found := shutil.which(name))]
        return list(dict.fromkeys(folder for each in (self.program(), *helpers) for folder in folders_to_run(each)))


def script_name(launch: Launch) -> str:
    return (launch.model or "").removeprefix(SCRIPTED)


def started_at(launch: Launch) -> float:
    """Unix time of the session's first turn."""
    return _start_mark(launch).stat().st_mtime if _start_mark(launch).exists() else 0


def _start_mark(launch: Launch) -> Path:
    return launch.state / "started"
