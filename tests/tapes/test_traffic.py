"""The pass-through and the player, over real sockets."""

import json
import threading
import time
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recorder.model.session import Session
from recorder.model.tape import Exchange
from recorder.running.traffic import Traffic
from recorder.store import Store
from recorder.store.sessions import new_id, save_session
from recorder.store.tapes import Tape, TapeWriter
from recorder.traffic.forwarding import Forwarder
from recorder.traffic.player import Player
from recorder.traffic.server import Dropped, HttpResponse, ModelServer
from recorder.traffic.splicing import without_last_calls

KEY = "known-only-from-the-header-0123456789"
PATH = "/v1/chat/completions"
ASK = {"messages": [{"role": "user", "content": "Hello."}]}


def event(text):
    return f"data: {json.dumps({'choices': [{'delta': {'content': text}}]})}\n\n".encode()


def new_session(store):
    save_session(store, session := Session(id=new_id(), agent="any", started_at=datetime.now(UTC)))
    return session.id


@contextmanager
def taping(store, respond):
    """Gives our server's address and the session's ID."""
    with ExitStack() as resources:
        provider = resources.enter_context(ModelServer(respond))
        traffic = Traffic(resources.enter_context(closing(Forwarder({"": provider.url}))), resources)
        traffic.tape(store, session_id := new_session(store), time.monotonic, [])
        yield traffic.server.url, session_id


def heard(url, body=ASK, on_chunk=lambda: None):
    """The status, the wait that was asked for, the bytes, and whether the stream was whole."""
    received, headers = b"", {"authorization": f"Bearer {KEY}"}
    with httpx.stream("POST", url + PATH, json=body, headers=headers, trust_env=False, verify=False) as response:
        try:
            for chunk in response.iter_raw():
                received += chunk
                on_chunk()
            whole = True
        except httpx.RemoteProtocolError:
            whole = False
    return response.status_code, response.headers.get("retry-after"), received, whole


def dropping():
    yield event("Hel")
    raise Dropped


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        (lambda: HttpResponse(200, {}, dropping()), (200, None, event("Hel"), False)),
        (lambda: HttpResponse(429, {"retry-after": "7"}, [b"slow down"]), (429, "7", b"slow down", True)),
    ],
)
def test_a_providers_fault_is_passed_on_and_replays_alike(store, response, expected):
    with taping(store, lambda sent: response()) as (url, session_id):
        assert heard(url) == expected
    with ModelServer(Player(Tape(store, session_id))) as player:
        assert heard(player.url) == expected


def test_a_chunk_is_passed_on_before_the_next_exists(store):
    arrived = threading.Event()

    def chunks():
        yield event("one")
        yield event("two" if arrived.wait(30) else "held back")

    with taping(store, lambda sent: HttpResponse(200, {}, chunks())) as (url, _):
        assert heard(url, on_chunk=arrived.set)[2] == event("one") + event("two")


def test_a_key_reaches_the_provider_but_not_the_tape_even_if_quoted_in_pieces(store):
    def quote(sent):
        return HttpResponse(200, {}, map(event, sent.headers["authorization"]))

    with taping(store, quote) as (url, session_id):
        assert heard(url)[2] == b"".join(map(event, f"Bearer {KEY}"))
    assert Tape(store, session_id).response(1) == b"".join(map(event, "Bearer " + "*" * len(KEY)))


def test_only_the_sessions_own_address_is_served_and_a_player_has_no_other_answer(store):
    asked = []
    with taping(store, lambda sent: asked.append(sent.path) or HttpResponse(200)) as (url, session_id):
        assert heard(url.rpartition("/")[0])[0] == heard(url + "/%2e%2e")[0] == 404
        assert heard(url)[0] == 200
    assert asked == [PATH]
    with ModelServer(Player(Tape(store, session_id))) as player:
        status, _, body, _ = heard(player.url, {"messages": [{"role": "user", "content": "Another talk entirely."}]})
    assert status == 400 and b"not on the tape" in body


def test_a_fork_between_parallel_calls_keeps_the_earlier_ones_with_their_results():
    def reply(*ids):
        return {"role": "assistant", "content": [{"type": "tool_use", "id": id} for id in ids]}

    def results(*ids):
        return {"role": "user", "content": [{"type": "tool_result", "tool_use_id": id} for id in ids]}

    assert without_last_calls([reply("a", "b", "c"), results("c", "a", "b")], 2) == [reply("a"), results("a")]


PIECES = st.sampled_from(["x" * 60, "y" * 60, "é", "", {"a": ["z" * 60]}])
REQUESTS = st.binary(max_size=20) | st.builds(
    lambda m: json.dumps({"tools": m[:1], "messages": m}).encode(), st.lists(PIECES)
)


@given(requests=st.lists(REQUESTS, max_size=8))
def test_any_requests_come_back_from_a_tape_as_they_were(tmp_path_factory, requests):
    with Store(tmp_path_factory.mktemp("tape") / "store.db") as store:
        writer = TapeWriter(store, session_id := new_session(store))
        for n, request in enumerate(requests):
            writer.add(Exchange(started_s=n), request, request[::-1])
        tape = Tape(store, session_id)
        tape.check()
        assert [(tape.request(e.n), tape.response(e.n)) for e in tape.exchanges] == [(r, r[::-1]) for r in requests]
