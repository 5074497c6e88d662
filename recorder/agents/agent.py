"""What recorder needs to know to drive one CLI."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from recorder.model.endpoint import Endpoint
from recorder.model.transcript import NativeLog


@dataclass(frozen=True)
class Launch:
    """One turn to start. Paths are the same inside and outside the sandbox, except for `cwd`."""

    program: Path
    model: str | None
    prompt: str
    turn: int  # from 1; later turns continue the same conversation
    conversation: str  # a UUID, the same for every turn of a session
    workspace: Path  # where we can read the agent's files
    cwd: Path  # where the agent sees them
    state: Path  # an empty folder of this session's own, kept between turns
    home: Path  # the agent's HOME: the user's, or an empty one for a scripted model. Write only to an empty one
    environment: Mapping[str, str]  # what the agent will inherit
    confined: bool  # if true, each of the agent's `history` folders is backed by `history_folder`
    endpoint: Endpoint | None = None
    solution: Path | None = None  # given only to an agent that `needs_solution`
    args: Sequence[str] = ()  # what a variant adds to the command line

    @property
    def scripted(self) -> bool:
        return self.endpoint is not None and self.endpoint.scripted

    def history_folder(self, history: str) -> Path:
        """Where we can read what the agent writes under HOME/`history`."""
        return self.state / "history" / history.lstrip("/") if self.confined else self.home / history


@dataclass(frozen=True)
class Live:
    """A session that a person drives, in their own folder and with their own history."""

    folder: Path
    since: float  # Unix time of its start
    state: Path  # an empty folder of this session's own


@dataclass(frozen=True)
class Invocation:
    argv: list[str]
    env: dict[str, str] = field(default_factory=dict)  # added to what the agent inherits
    stdin: bytes = b""  # given as a file; output goes to the pty


class Agent(ABC):
    """Instances hold no state of a session, and can be pickled.

    Paths under HOME are relative to it, or absolute where the user has moved them elsewhere.
    """

    name: str
    log_format: str | None = None  # the key of its parser in agents/logs.py; None if it keeps no log
    follow_ups: bool = True  # can continue a conversation
    raw_terminal: bool = False  # its terminal shows only JSON or a last answer
    needs_solution: bool = False
    history: Sequence[str] = ()  # folders under HOME with its past sessions; a confined agent gets empty ones
    history_files: Sequence[str] = ()  # globs under HOME for such files that lie beside its configuration
    logins: Sequence[str] = ()  # files under HOME that it may refresh, and that are copied back
    own_paths: Sequence[str] = ()  # files and folders under HOME that it must be able to write
    housekeeping: Sequence[str] = ()  # .gitignore lines for files that it puts in a workspace for itself
    live_log_is_own: bool = False  # `live_conversations` never holds another window's

    @abstractmethod
    def program(self) -> Path:
        """The executable: on PATH, else our pinned copy. Raises RecorderError that says how to install it."""

    @abstractmethod
    def invoke(self, launch: Launch) -> Invocation:
        """The command for one turn. May write configuration under `launch.state`."""

    def read_log(self, launch: Launch) -> NativeLog:
        """This conversation's native log so far, with no credentials. Also called while the agent runs."""
        return {}

    def begin_live(self, live: Live) -> dict[str, str]:
        """Called before a person's session starts. Returns what to add to its environment."""
        return {}

    def live_conversations(self, live: Live) -> dict[str, NativeLog]:
        """Those for that folder that have changed since the start, other windows' too, by the CLI's own IDs."""
        return {}

    def version(self) -> str | None:
        """Without starting the CLI. A version in a session's log replaces this one."""
        return None

    def resolve_model(self, model: str | None, workspace: Path | None) -> str | None:
        """The model that a run will use. Raises RecorderError rather than leave it to a silent fallback."""
        return model

    def credentials(self, model: str | None) -> set[str]:
        """Environment variables that the agent or the user's config for it names; other secrets are withheld."""
        return set()

    def settings_files(self) -> list[Path]:
        """The user's, most binding first. They stay readable in a sandbox."""
        return []

    def credential_files(self) -> list[Path]:
        """The user's files that may hold its keys, which are masked in what is stored."""
        return [*(Path.home() / login for login in self.logins), *self.settings_files()]

    def login_to_keep(self, before: bytes, after: bytes) -> bytes:
        """What to copy back of one of the `logins` that a run has changed."""
        return after

    def fingerprint(self, scripted: bool) -> str | None:
        """A short hash of the configuration that shapes a run, logins left out."""
        return None

    def limitations(self) -> list[str]:
        """What it cannot do, a sentence each, to be shown before a run."""
        return []

    def needed_folders(self) -> list[Path]:
        """Folders that must stay readable in a sandbox for the program to start."""
        return []
