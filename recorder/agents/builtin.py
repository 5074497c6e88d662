"""What the launchers of the built-in CLIs share."""

import os
import shutil
from abc import abstractmethod
from pathlib import Path
from typing import Any

from recorder.agents.agent import Agent, Invocation, Launch
from recorder.agents.package import Package, folders_to_run
from recorder.agents.providers import provider_credentials
from recorder.agents.settings import file_hashes, read_settings, short_hash, variables_named, without_logins
from recorder.model.errors import RecorderError
from recorder.model.script import SCRIPTED

DUMMY_KEY = "scripted"
SCRIPTED_PROVIDER = SCRIPTED.rstrip("/")


class BuiltinCli(Agent):
    """A launcher says how to start a turn (`command`), and apart from that where its model requests go."""

    package: Package
    example_model: str

    @abstractmethod
    def command(self, launch: Launch) -> Invocation:
        """The turn, on whatever provider the CLI is set up for."""

    @abstractmethod
    def use_scripted(self, launch: Launch, url: str) -> dict[str, str]:
        """Set up the empty HOME for the scripted model at `url`. Returns the environment that goes with that."""

    def use_pass_through(self, launch: Launch, url: str) -> dict[str, str]:
        """The same for a server that forwards to the user's own provider, with their login."""
        raise RecorderError(f"The model traffic of {self.name} cannot be redirected. Run it without --tape.")

    @abstractmethod
    def configured_model(self, workspace: Path | None) -> str | None:
        """The model that the project or the user has chosen."""

    @abstractmethod
    def settings_files(self) -> list[Path]:
        """The user's, most binding first."""

    def instruction_files(self) -> list[Path]:
        """The user's other files and folders that shape a run: rules, skills, sub-agents."""
        return []

    def user_settings(self) -> list[dict[str, Any]]:
        return [settings for settings in map(read_settings, self.settings_files()) if settings]

    def invoke(self, launch: Launch) -> Invocation:
        command = self.command(launch)
        if not launch.endpoint:
            return command
        use = self.use_scripted if launch.scripted else self.use_pass_through
        return Invocation(command.argv, command.env | use(launch, launch.endpoint.url), command.stdin)

    def program(self) -> Path:
        if program := self.package.find_program():
            return program
        raise RecorderError(f"{self.name} is not on PATH. Install it with: recorder agents install {self.name}")

    def version(self) -> str | None:
        program = self.package.find_program()
        return self.package.version_of(program) if program else None

    def resolve_model(self, model: str | None, workspace: Path | None) -> str:
        if chosen := model or self.configured_model(workspace):
            return chosen
        raise RecorderError(
            f"No model is set in the configuration of {self.name}, and it would pick one by itself. "
            f"Name one, as in: -a {self.name}:{self.example_model}"
        )

    def own_credentials(self, model: str | None) -> set[str]:
        """The variables that the CLI reads without being told to."""
        return provider_credentials(model)

    def credentials(self, model: str | None) -> set[str]:
        if model and model.startswith(SCRIPTED):
            return set()
        return self.own_credentials(model) | variables_named(self.user_settings())

    def fingerprint(self, scripted: bool) -> str:
        if scripted:  # it gets an empty HOME
            return short_hash([[], {}])
        settings = [shaping for shaping in map(without_logins, self.user_settings()) if shaping]
        return short_hash([settings, file_hashes(self.instruction_files())])

    def needed_folders(self) -> list[Path]:
        helpers = [Path(found).absolute() for name in ("node", "rg") if (found := shutil.which(name))]
        return list(dict.fromkeys(folder for each in (self.program(), *helpers) for folder in folders_to_run(each)))


def user_folder(variable: str, default: str) -> Path:
    """A folder under HOME that an environment variable can move."""
    return Path(os.environ.get(variable) or Path.home() / default)


def under_home(default: str, actual: Path) -> list[str]:
    """A place under HOME by default, and where the user has moved it if that is under HOME too."""
    moved = [actual.relative_to(Path.home()).as_posix()] if actual.is_relative_to(Path.home()) else []
    return list(dict.fromkeys([default, *moved]))


def script_name(launch: Launch) -> str:
    return (launch.model or "").removeprefix(SCRIPTED)
