"""Put the local model server between a session's agent and what answers it: a script, a provider or a tape."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from recorder.agents.agent import Agent
from recorder.agents.builtin import BuiltinCli
from recorder.agents.names import own_arguments_start
from recorder.agents.routing.redirecting import Redirected, Routing
from recorder.agents.routing.route import Redirect, Server, Setup
from recorder.model.scratch import scratch_folder
from recorder.sandbox.sandbox import Place
from recorder.store import Store
from recorder.traffic.fragments import Moved
from recorder.traffic.server import ModelServer, Responder
lazy from recorder.running.attempt import Attempt
lazy from recorder.store.tapes import Tape, TapeWriter
lazy from recorder.traffic.forwarding import Forwarder
lazy from recorder.traffic.player import Player
lazy from recorder.traffic.scripted import ScriptedModel
lazy from recorder.traffic.taping import Taper

_NOTHING_TAPED = "The tape is empty: no request reached recorder. The agent may have used another provider."


class Traffic:
    """Serves until `resources` are closed."""

    def __init__(self, respond: Responder, resources: ExitStack) -> None:
        self.server = resources.enter_context(ModelServer(respond))
        self._resources = resources
        self._taper: Taper | None = None

    def tape(self, store: Store, session_id: str, clock: Callable[[], float], secrets: Sequence[bytes]) -> None:
        taper = Taper(TapeWriter(store, session_id), self.server.respond, clock, secrets)
        self.server.respond = self._taper = self._resources.enter_context(closing(taper))

    def settle(self) -> list[str]:
        """Once the CLI has ended: store the rest of the tape, and return notes on it."""
        if self._taper is None:
            return []
        self._taper.flush()
        return [self._taper.problem] if self._taper.problem else [_NOTHING_TAPED] * self._taper.is_empty


def traffic_of_run(store: Store, attempt: Attempt, place: Place, resources: ExitStack) -> tuple[Agent, Traffic | None]:
    """The agent, as it must be launched to talk to the server. An agent that asks no model needs none."""
    agent, descent, playing = attempt.agent, attempt.descent, None
    moved = Moved(descent.parent.setting.workdir or str(place.cwd), str(place.cwd)) if descent else None
    respond: Responder
    if descent and attempt.is_rerun:
        tape = Tape(store, descent.parent.id)
        respond, playing = Player(tape, moved), tape.main_conversation()[0].asked
    elif attempt.script:
        respond = resources.enter_context(closing(ScriptedModel(attempt.script, place.cwd, place.folder)))
    elif (routing := Routing(agent, attempt.model, place.folder)).asks_a_model:
        respond = _forwarder(routing, resources)
    else:
        return agent, None
    if descent and descent.handover and moved:
        respond = descent.handover.splicer(respond, descent.lineage, moved, place.cwd)
    if not attempt.scripted:
        agent = Redirected(agent, attempt.model, place.folder, playing.protocol if playing else None)
    return agent, Traffic(respond, resources)


def routing_of_command(argv: Sequence[str], agent: Agent | None, folder: Path) -> Routing:
    """Raises RecorderError where its traffic cannot be taped."""
    arguments, model = argv[own_arguments_start(argv) :], None
    if isinstance(agent, BuiltinCli):
        named = Setup(agent, None, folder, arguments).options("--model", "-m")
        model = named[-1] if named else agent.configured_model(folder)
    routing = Routing(agent, model, folder, arguments)
    routing.upstreams()
    return routing


def traffic_of_command(routing: Routing, resources: ExitStack) -> tuple[Traffic, Redirect]:
    traffic = Traffic(_forwarder(routing, resources), resources)
    return traffic, routing.redirect(Server(traffic.server.url, resources.enter_context(scratch_folder())))


def _forwarder(routing: Routing, resources: ExitStack) -> Responder:
    return resources.enter_context(closing(Forwarder(routing.upstreams())))
