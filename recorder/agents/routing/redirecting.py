"""Route any agent: a built-in CLI, a variant of one, or a command of the user's."""

import os
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import cast
from urllib.parse import urlsplit

from recorder.agents.agent import Agent, Invocation, Launch
from recorder.agents.builtin import BuiltinCli
from recorder.agents.custom import Command, Definition, Variant
from recorder.agents.routing.route import NO_KEY, Redirect, Route, Server, Setup, Unroutable
from recorder.model.endpoint import WireProtocol
from recorder.model.errors import RecorderError

_ROUTED = ("opencode", "codex", "claude", "gemini", "pi")
# For any other program, by a first part of the path each: the variables that the providers' own libraries read.
_LIBRARIES = {
    "/openai": ("OPENAI_BASE_URL", "OPENAI_API_KEY", "https://api.openai.com/v1"),
    "/anthropic": ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", "https://api.anthropic.com"),
    "/gemini": ("GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY", "https://generativelanguage.googleapis.com"),
}


class Routing:
    """`agent` is None for a command that is no known agent. `args` are further arguments of the user's."""

    def __init__(
        self, agent: Agent | None, model: str | None, workspace: Path | None, args: Sequence[str] = ()
    ) -> None:
        self._name = agent.name if agent else "this command"
        self._env = dict(os.environ)
        variants = []
        while isinstance(agent, Variant):
            variants.append(agent.definition)
            agent = agent.base
        for definition in reversed(variants):
            self._env |= definition.env
        own_args = [*(word for definition in reversed(variants) for word in definition.args), *args]
        self._setup = Setup(agent, model, workspace, own_args) if isinstance(agent, BuiltinCli) else None
        self.asks_a_model = agent is None or isinstance(agent, BuiltinCli | Command) or bool(agent.log_format)
        self.cli = self._setup.cli.name if self._setup else None

    def upstreams(self) -> dict[str, str]:
        """For a Forwarder. Raises RecorderError where the traffic cannot be routed."""
        try:
            if self._setup:
                upstreams = {"": self._route().upstream(self._setup)}
            else:
                upstreams = {mount: self._env.get(name) or url for mount, (name, _, url) in _LIBRARIES.items()}
            if not all(map(_is_address, upstreams.values())):
                raise Unroutable("its provider's base URL is no http or https address")
        except Unroutable as obstacle:
            raise RecorderError(
                f"The model traffic of {self._name} cannot be taped: {obstacle}. Run it without --tape."
            ) from None
        return upstreams

    def redirect(self, server: Server) -> Redirect:
        if self._setup:
            redirect = self._route().redirect(self._setup, server)
        else:
            env = {name: server.url + mount for mount, (name, _, _) in _LIBRARIES.items()}
            redirect = Redirect(env | {key: NO_KEY for _, key, _ in _LIBRARIES.values() if server.playing})
        if any(name.upper() in ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY") for name in self._env):
            direct = ",".join(filter(None, [self._env.get("no_proxy") or self._env.get("NO_PROXY"), "127.0.0.1"]))
            return replace(redirect, env=redirect.env | {"no_proxy": direct, "NO_PROXY": direct})
        return redirect

    def _route(self) -> Route:
        if self.cli not in _ROUTED:
            raise Unroutable(f"recorder knows no way to redirect {self.cli} that leaves its login alone")
        return cast(Route, import_module(f"recorder.agents.routing.{self.cli}"))


def _is_address(url: str) -> bool:
    try:
        return urlsplit(url).scheme in ("http", "https") and bool(urlsplit(url).hostname) and "{" not in url
    except ValueError:
        return False


class Redirected(Variant):
    """An agent whose requests go to the launch's endpoint. While a tape is `playing`, it is given no keys."""

    def __init__(self, agent: Agent, model: str | None, workspace: Path, playing: WireProtocol | None = None) -> None:
        super().__init__(agent.name, agent, Definition(extends=agent.name))
        self._routing, self._playing = Routing(agent, model, workspace), playing

    def invoke(self, launch: Launch) -> Invocation:
        assert launch.endpoint is not None
        redirect = self._routing.redirect(Server(launch.endpoint.url, launch.state, self._playing))
        invocation = self.base.invoke(replace(launch, args=[*launch.args, *redirect.args]))
        return replace(invocation, env=invocation.env | redirect.env)

    def credentials(self, model: str | None) -> set[str]:
        return set() if self._playing else self.base.credentials(model)

    def login_to_keep(self, before: bytes, after: bytes) -> bytes:
        return before if self._playing else self.base.login_to_keep(before, after)
