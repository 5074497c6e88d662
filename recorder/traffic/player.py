"""Answer a CLI from a tape. It has no way to a live model."""

import re
import threading
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from recorder.model.tape import Exchange
from recorder.store.tapes import Tape
from recorder.traffic.conversation import ModelRequest
from recorder.traffic.fragments import Moved, replace_streamed
from recorder.traffic.position import find_position, opening
from recorder.traffic.protocols.encoding import json_response
from recorder.traffic.protocols.lookup import model_request, wire_for
from recorder.traffic.server import Dropped, HttpRequest, HttpResponse

ALIKE = 0.5  # the share of words that two conversations must have in common to be taken for one
_NOT_ON_TAPE = "This request is not on the tape, and a rerun never asks a live model."
_PLAIN_HEADER = re.compile(r"[\w-]+: [ -~]*")


class _Features(NamedTuple):
    """What tells conversations apart, whatever paths, dates and ids they hold."""

    words: frozenset[str]  # of its opening
    last_reply: frozenset[str]


class Player:
    """A request gets the next unplayed response of the likest conversation that stood at the same position."""

    def __init__(self, tape: Tape, moved: Moved | None = None) -> None:
        self._played: set[int] = set()
        self._tape, self._moved = tape, moved
        self._by_place: dict[object, list[Exchange]] = defaultdict(list)
        for exchange in tape.exchanges:
            asked = exchange.asked
            place = (asked.protocol, bool(asked.tools), asked.position) if asked else (exchange.method, exchange.path)
            self._by_place[place].append(exchange)
        self._features: dict[int, _Features] = {}
        self._lock = threading.Lock()

    def __call__(self, sent: HttpRequest) -> HttpResponse:
        request = model_request(sent.path, sent.decoded_body())
        with self._lock:
            exchange = self._for_model(request) if request else self._for_other(sent)
            if exchange is None:
                wire = wire_for(sent.path)
                return json_response(wire.error_body(400, _NOT_ON_TAPE), 400) if wire else HttpResponse(404)
            self._played.add(exchange.n)
            body = self._tape.response(exchange.n)
        if exchange.status is None:
            raise Dropped
        headers = {
            name: value for name, value in exchange.headers.items() if _PLAIN_HEADER.fullmatch(f"{name}: {value}")
        }
        return HttpResponse(exchange.status, headers, self._chunks(exchange, body))

    def _for_model(self, request: ModelRequest) -> Exchange | None:
        place = (request.protocol, bool(request.tools), find_position(request.messages).replies)
        wanted = _features_of(request)
        likeness = {each.n: self._likeness(wanted, each) for each in self._by_place[place]}
        # Attached files are part of an opening, and may have changed a lot: the first request needs no likeness.
        first = bool(request.tools) and not any(each.n in self._played for each in self._by_place[place])
        fitting = [each for each in self._by_place[place] if first or max(likeness[each.n]) >= ALIKE]
        fitting.sort(key=lambda each: likeness[each.n], reverse=True)
        if unplayed := [each for each in fitting if each.n not in self._played]:
            return unplayed[0]
        # A CLI may try again more often than it did, and then finds the provider no better.
        last = [each for each in fitting if likeness[each.n] == likeness[fitting[0].n]][-1:]
        return next((each for each in last if each.failed), None)

    def _for_other(self, sent: HttpRequest) -> Exchange | None:
        taped = self._by_place[sent.method, sent.path.partition("?")[0]]
        return next((each for each in taped if each.n not in self._played), taped[-1] if taped else None)

    def _likeness(self, wanted: _Features, exchange: Exchange) -> tuple[float, float]:
        if exchange.n not in self._features:
            taped = model_request(exchange.path, self._tape.request(exchange.n))
            self._features[exchange.n] = _features_of(taped) if taped else _Features(frozenset(), frozenset())
        taped_features = self._features[exchange.n]
        return _shared(wanted.words, taped_features.words), _shared(wanted.last_reply, taped_features.last_reply)

    def _chunks(self, exchange: Exchange, body: bytes) -> Iterator[bytes]:
        """Cut as they came, but with no waiting."""
        if self._moved:
            body = replace_streamed(body, self._moved.old, self._moved.new)
        at = 0
        for size, _ in exchange.chunks:
            yield body[at : at + size]
            at += size
        yield body[at:]
        if exchange.ending == "dropped":
            raise Dropped


def _features_of(request: ModelRequest) -> _Features:
    # Without tools it is a side request, such as for a title, and only its instructions say which.
    words = _words(" ".join([*opening(request.messages), "" if request.tools else request.system]))
    last = next((message for message in reversed(request.messages) if message.role == "assistant"), None)
    said = [last.text, *(f"{call.name} {call.arguments}" for call in last.calls)] if last else []
    return _Features(words, _words(" ".join(said)))


def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+(?:\.\w+)*", text))


def _shared(one: frozenset[str], other: frozenset[str]) -> float:
    return len(one & other) / (len(one | other) or 1)
