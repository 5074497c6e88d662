"""What the launchers of the built-in CLIs share."""

import os
import shutil
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from recorder.agents.agent import Agent, Invocation, Launch
from recorder.agents.package import Package, folders_to_run, needs_node
from recorder.agents.providers import provider_credentials
from recorder.agents.settings import file_hashes, read_settings, short_hash, variables_named, without_logins
from recorder.model.errors import RecorderError
from recorder.model.script import SCRIPTED
from recorder.model.transcript import NativeLog

DUMMY_KEY = "scripted"
SCRIPTED_PROVIDER = SCRIPTED.rstrip("/")


@dataclass(frozen=True)
class UserFolder:
    """A CLI's folder under HOME, which an environment variable can move."""

    variable: str
    default: str  # relative to HOME
    path: Path  # where the user has it

    def under_home(self, *names: str) -> list[str]:
        """Relative to HOME: where these lie by default, and where the user has moved them if that is under HOME."""
        moved = [self.path.relative_to(Path.home())] if self.path.is_relative_to(Path.home()) else []
        return [(folder / name).as_posix() for folder in dict.fromkeys([Path(self.default), *moved]) for name in names]

    def history(self, launch: Launch, name: str) -> Path:
        """Where we can read what the CLI writes to its history folder `name`."""
        if launch.scripted:
            return launch.history_folder(self.under_home(name)[0])
        if self.path.is_relative_to(Path.home()):
            return launch.history_folder(self.under_home(name)[-1])
        return self.path / name

    def require_writable(self, launch: Launch) -> None:
        if launch.confined and not launch.scripted and not self.path.is_relative_to(Path.home()):
            raise RecorderError(
                f"{self.variable} is outside your home folder, where a confined agent cannot write. "
                "Move it there, or pass --no-sandbox."
            )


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
        return UserFolder(variable, default, Path(self.variable(variable) or Path.home() / default).expanduser())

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
        if launch.turn == 1:
            _start_mark(launch).touch()
        command = self.command(launch)
        if not launch.endpoint:
            return command
        use = self.use_scripted if launch.scripted else self.use_pass_through
        return Invocation(command.argv, command.env | use(launch, launch.endpoint.url), command.stdin)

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


def read_files(paths: Iterable[Path]) -> NativeLog:
    """Those that exist, by name. Links are not followed: the agent can write where its log lies."""
    return {path.name: path.read_bytes() for path in paths if path.is_file() and not path.is_symlink()}


def changed_since_start(launch: Launch, paths: Iterable[Path]) -> list[Path]:
    """By name. It keeps the user's older sessions, of which there may be thousands, from being opened."""
    started = _start_mark(launch).stat().st_mtime if _start_mark(launch).exists() else 0
    return sorted(path for path in paths if path.is_file() and path.stat().st_mtime >= started)


def _start_mark(launch: Launch) -> Path:
    return launch.state / "started"
