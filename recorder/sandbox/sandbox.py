"""What every sandbox offers."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from recorder.model.command import Command, Exit
from recorder.model.files import Overlay
from recorder.model.session import Setting
from recorder.workspace.snapshots import Snapshots
lazy from recorder.traffic.server import ModelServer

type _Server = ModelServer  # a dataclass would import it at once if a field named it


@dataclass(frozen=True)
class AgentHome:
    """The user's HOME as an agent gets it: all can be read and written, but writes land in `upper`."""

    upper: Path
    own_folders: Sequence[str] = ()  # what it must be able to write even where there are no overlays
    history: Sequence[str] = ()  # within those, and not worth copying


@dataclass(frozen=True)
class Guest:
    """What an agent brings into a container, which has none of this machine's files."""

    tools: Mapping[str, Path] = field(default_factory=dict)  # a path inside -> what to show there, read-only
    home: Mapping[str, Path] = field(default_factory=dict)  # a path under the container's HOME -> what is behind it
    variables: Collection[str] = ()  # which of this process's own it inherits
    server: _Server | None = None
    needs_solution: bool = False


@dataclass(frozen=True)
class Access:
    """What a command may reach besides its workspace and the machine's tools. Each folder keeps its own path."""

    network: bool = False
    readable: Sequence[Path] = ()
    writable: Sequence[Path] = ()
    hidden: Sequence[Path] = ()
    revealed: Sequence[Path] = ()  # of what is always hidden: the agent's own login
    tools: Sequence[Path] = ()  # readable even if they lie in a hidden folder, though what is hidden in them stays so
    backed_by: Mapping[Path, Path] = field(default_factory=dict)  # a path inside -> the writable folder behind it
    borrowed: Mapping[str, Path] = field(default_factory=dict)  # a path in the workspace -> what to show there
    home: AgentHome | None = None  # without one, writes to HOME are dropped or refused
    guest: Guest | None = None


class Place(Protocol):
    """A workspace, ready for commands."""

    @property
    def folder(self) -> Path:
        """Where we can read its files."""

    @property
    def cwd(self) -> Path:
        """Where commands see them."""

    def command(self, argv: Sequence[str], env: Mapping[str, str], access: Access) -> Command: ...


class AgentPlace(Place, Protocol):
    def snapshots(self, secrets: Sequence[bytes]) -> Snapshots:
        """The starting state, ready to follow the agent's changes."""

    def finish_turn(self, setting: Setting, ended: Exit) -> Exit:
        """Store any evidence that lies outside the workspace, note it in the setting, and say how the turn ended."""


class Sandbox(Protocol):
    """One serves many sessions in turn, from one thread, and keeps what makes the next quicker."""

    name: str

    def start(self, setting: Setting) -> AbstractContextManager[AgentPlace]:
        """The starting files, for an agent."""

    def restore(self, setting: Setting, overlay: Overlay) -> AbstractContextManager[Place]:
        """The starting files with the overlay applied, for one check. Nothing done there lasts."""

    def close(self) -> None: ...
