"""Keep each request and its response on a session's tape, without making either wait for that."""

import json
import re
import sqlite3
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

from recorder.model.credentials import SHORTEST_MASKED, is_secret, mask
from recorder.model.errors import RecorderError
from recorder.model.tape import Asked, Ending, Exchange
from recorder.store.tapes import TapeWriter
from recorder.traffic.conversation import ModelRequest
from recorder.traffic.fragments import first_token_at, mask_streamed
from recorder.traffic.position import find_position, opening
from recorder.traffic.protocols.lookup import UNREADABLE, model_request, wire_for
from recorder.traffic.server import Dropped, HttpRequest, HttpResponse, Responder

_KEPT_HEADERS = re.compile(r"content-type|retry-after(-ms)?|x-should-retry")
_KEPT_OF_FAILURES = re.compile(r".*rate-?limit.*|x-codex-(primary|secondary)-.*")
_USAGE_EVENT = re.compile(rb'^data: ?(\{.*"usage(?:Metadata)?": ?\{.*)', re.MULTILINE)
_KEY_IN_QUERY = re.compile(r"[?&](?:api[-_]?)?key=([^&]+)")


@dataclass(eq=False)
class _Flight:
    sent: HttpRequest
    started_s: float
    response: HttpResponse | None = None
    chunks: list[tuple[float, bytes]] = field(default_factory=list)


class Taper:
    """If the store fails, the traffic carries on unrecorded and `problem` says why."""

    def __init__(
        self, writer: TapeWriter, respond: Responder, clock: Callable[[], float], secrets: Sequence[bytes] = ()
    ) -> None:
        self.problem: str | None = None
        self._writer, self._respond, self._clock, self._secrets = writer, respond, clock, set(secrets)
        self._conversations: dict[int, int] = {}
        self._in_flight: set[_Flight] = set()
        self._lock = threading.Lock()
        self._background = ThreadPoolExecutor(1)

    def __call__(self, sent: HttpRequest) -> HttpResponse:
        flight = _Flight(sent, self._clock())
        with self._lock:
            self._in_flight.add(flight)
        try:
            flight.response = response = self._respond(sent)
        except Dropped:
            self._land(flight, "dropped")
            raise
        return HttpResponse(response.status, response.headers, self._noted(flight, response))

    @property
    def is_empty(self) -> bool:
        return not self._writer.written

    def flush(self) -> None:
        """For when the CLI has ended: what it did not wait for is kept as far as it came."""
        for flight in sorted(self._in_flight.copy(), key=lambda flight: flight.started_s):
            self._land(flight, "abandoned")
        self._background.submit(int).result()

    def close(self) -> None:
        self.flush()
        self._background.shutdown()

    def _noted(self, flight: _Flight, response: HttpResponse) -> Iterator[bytes]:
        ending: Ending = "abandoned"
        try:
            for chunk in response.chunks:
                flight.chunks.append((self._clock(), chunk))
                yield chunk
            ending = "whole"
        except Dropped:
            ending = "dropped"
            raise
        finally:
            if isinstance(response.chunks, Generator):
                response.chunks.close()
            self._land(flight, ending)

    def _land(self, flight: _Flight, ending: Ending) -> None:
        with self._lock, suppress(KeyError, RuntimeError):  # it was flushed, or the session is over
            self._in_flight.remove(flight)
            self._background.submit(self._write, flight, list(flight.chunks), ending, self._clock())

    def _write(self, flight: _Flight, chunks: list[tuple[float, bytes]], ending: Ending, ended_s: float) -> None:
        if self.problem:
            return
        sent, began = flight.sent, flight.started_s
        self._secrets.update(_credentials_in(sent))
        secrets = sorted({form for secret in self._secrets for form in _spellings(secret)}, key=len, reverse=True)
        request = mask(sent.decoded_body(), secrets)
        response = mask_streamed(b"".join(chunk for _, chunk in chunks), lambda text: mask(text, secrets))
        status = flight.response.status if flight.response else None
        asked = model_request(sent.path, request)
        times = [0, *(round((at_s - began) * 1000) for at_s, _ in chunks)]
        exchange = Exchange(
            started_s=round(began, 6),
            duration_s=round(ended_s - began, 6),
            method=sent.method,
            path=mask(sent.path.partition("?")[0].encode(), secrets).decode(errors="replace"),
            status=status,
            headers=_kept_headers(flight.response) if flight.response else {},
            chunks=[
                (len(chunk), at - before) for (_, chunk), (before, at) in zip(chunks, pairwise(times), strict=True)
            ],
            ending=ending,
            asked=asked and self._asked(asked),
        )
        if asked and status == 200:
            exchange = exchange.model_copy(update=_tokens(sent.path, response))
            if (offset := first_token_at(response)) is not None:
                ends = accumulate(len(chunk) for _, chunk in chunks)
                arrived_s = next(at_s for (at_s, _), end in zip(chunks, ends, strict=True) if end > offset)
                exchange.first_token_s = round(arrived_s - began, 6)
        try:
            self._writer.add(exchange, request, response)
        except (RecorderError, sqlite3.Error) as error:
            self.problem = f"The tape ends early. {error}"

    def _asked(self, request: ModelRequest) -> Asked:
        key = hash((bool(request.tools), opening(request.messages)))
        return Asked(
            protocol=request.protocol,
            model=str(request.model),
            conversation=self._conversations.setdefault(key, len(self._conversations) + 1),
            position=find_position(request.messages).replies,
            tools=len(request.tools),
            system_size=len(request.system),
            tools_size=sum(tool.size for tool in request.tools),
            messages_size=sum(
                len(message.text) + sum(len(call.arguments) for call in message.calls) for message in request.messages
            ),
        )


def _credentials_in(sent: HttpRequest) -> Iterator[bytes]:
    """A login from a keychain is known only from here, and a provider may quote it when refusing it."""
    named = ((name.replace("-", "_"), value) for name, value in sent.headers.items())
    values = [value.rpartition(" ")[2] for name, value in named if name == "authorization" or is_secret(name, value)]
    return (value.encode() for value in (*values, *_KEY_IN_QUERY.findall(sent.path)) if len(value) >= SHORTEST_MASKED)


def _spellings(secret: bytes) -> list[bytes]:
    """As it is, in a JSON string, and in the JSON arguments of a call within such a string."""
    once = json.dumps(secret.decode(errors="replace"), ensure_ascii=False)[1:-1]
    return [secret, once.encode(), json.dumps(once, ensure_ascii=False)[1:-1].encode()]


def _kept_headers(response: HttpResponse) -> dict[str, str]:
    return {
        name: value
        for name, value in response.headers.items()
        if _KEPT_HEADERS.fullmatch(name) or (response.status >= 400 and _KEPT_OF_FAILURES.fullmatch(name))
    }


def _tokens(path: str, response: bytes) -> dict[str, int]:
    """Streams report running totals, so the largest of each counts."""
    wire = wire_for(path)
    assert wire is not None
    tokens: dict[str, int] = {}
    for event in _USAGE_EVENT.findall(response) or [response]:
        with suppress(*UNREADABLE):
            for kind, count in wire.read_tokens(json.loads(event)).items():
                if isinstance(count, int):
                    tokens[kind] = max(count, tokens.get(kind, 0))
    return tokens
