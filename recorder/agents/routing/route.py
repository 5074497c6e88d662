"""What each CLI's module provides."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from recorder.agents.builtin import BuiltinCli
from recorder.model.endpoint import WireProtocol

NO_KEY = "no-key-in-a-rerun"


@dataclass(frozen=True)
class Setup:
    """A CLI as it is about to be started."""

    cli: BuiltinCli
    model: str | None
    workspace: Path | None
    args: Sequence[str] = ()  # the user's own

    def options(self, *names: str) -> list[str]:
        """The values that the arguments give to an option."""
        values = []
        for word, following in zip(self.args, [*self.args[1:], ""], strict=False):
            name, equals, value = word.partition("=")
            if name in names:
                values.append(value if equals else following)
        return values


@dataclass(frozen=True)
class Redirect:
    env: dict[str, str] = field(default_factory=dict)
    args: Sequence[str] = ()


class Server(NamedTuple):
    url: str
    folder: Path  # for files that the CLI must be able to read
    playing: WireProtocol | None = None  # a tape in this protocol: the CLI must do with no login and no network


class Unroutable(Exception):
    """The message says what stands in the way, as a clause."""


class Route(Protocol):
    def upstream(self, setup: Setup) -> str:
        """The base URL that our server's takes the place of. Raises Unroutable."""

    def redirect(self, setup: Setup, server: Server) -> Redirect: ...
