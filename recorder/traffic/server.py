"""An HTTP server on loopback that hands each request to one function."""

import gzip
import secrets
import socket
import sys
import threading
import zlib
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any, Self

import zstandard

MAX_BODY_BYTES = 256 * 2**20


@dataclass(frozen=True)
class HttpRequest:
    method: str
    path: str  # with its query, without the server's secret prefix
    headers: dict[str, str]  # names in lower case
    body: bytes  # as it was sent

    def decoded_body(self) -> bytes:
        with suppress(zstandard.ZstdError, zlib.error, OSError, EOFError):
            match self.headers.get("content-encoding"):
                case "zstd":
                    return zstandard.ZstdDecompressor().decompressobj().decompress(self.body)
                case "gzip":
                    return gzip.decompress(self.body)
        return self.body


@dataclass(frozen=True)
class HttpResponse:
    status: int
    headers: dict[str, str] = field(default_factory=dict)
    chunks: Iterable[bytes] = ()  # each is sent as soon as it is produced


Responder = Callable[[HttpRequest], HttpResponse]


class Dropped(ConnectionError):
    """Raised by a responder, or by its chunks, to close the connection with the response unfinished."""


class ModelServer(ThreadingTCPServer):
    """Serves while its `with` block runs, and only below `url`, which other local programs cannot guess."""

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, respond: Responder) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.respond = respond
        self.prefix = f"/{secrets.token_hex(12)}"
        self.address = ("127.0.0.1", self.server_address[1])
        self.url = f"http://127.0.0.1:{self.server_address[1]}{self.prefix}"
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._serve, name="model-server", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        # serve_forever() would poll for its end; a connection ends the wait at once.
        socket.create_connection(self.address).close()
        self._thread.join()
        self.server_close()

    def _serve(self) -> None:
        while not self._stopping.is_set():
            self.handle_request()

    def serve_also(self, listener: socket.socket) -> None:
        """Until that socket, which may be in another network, is shut down."""
        with suppress(OSError):
            while True:
                self.process_request(*listener.accept())

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # agents get killed in mid-request
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: ModelServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _handle(self) -> None:
        response = self._response()
        try:
            self._send(response)
        finally:
            if isinstance(response.chunks, Generator):  # so that it learns at once of a client that has left
                response.chunks.close()

    def _send(self, response: HttpResponse) -> None:
        has_body = self.command != "HEAD" and response.status not in (204, 304)
        # Only framing lets a client tell a stream that was dropped from one that ended.
        framed = has_body and "content-length" not in response.headers
        framing = {"transfer-encoding": "chunked"} if framed else {}
        self.send_response_only(response.status)
        for name, value in {**response.headers, **framing, "connection": "close"}.items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in response.chunks:
            if chunk and has_body:
                self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk) if framed else chunk)
        if framed:
            self.wfile.write(b"0\r\n\r\n")

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = _handle

    def _response(self) -> HttpResponse:
        prefix = self.server.prefix
        if not secrets.compare_digest(self.path[: len(prefix)].encode(), prefix.encode()):
            return HttpResponse(404)
        if self.path[len(prefix) :][:1] not in ("", "/", "?"):
            return HttpResponse(404)
        if self.headers.get("upgrade", "").lower() == "websocket":
            return HttpResponse(426)  # told so, a CLI goes on over HTTP at once
        try:
            body = self._read_body()
        except ValueError:
            return HttpResponse(400)
        headers = {name.lower(): value for name, value in self.headers.items()}
        return self.server.respond(HttpRequest(self.command, self.path.removeprefix(prefix), headers, body))

    def _read_body(self) -> bytes:
        if "chunked" not in self.headers.get("transfer-encoding", ""):
            return self._read(int(self.headers.get("content-length", 0)), MAX_BODY_BYTES)
        body = bytearray()
        while size := int(self.rfile.readline(64), 16):
            body += self._read(size, MAX_BODY_BYTES - len(body))
            self.rfile.readline(2)
        self.rfile.readline(2)
        return bytes(body)

    def _read(self, size: int, room: int) -> bytes:
        if not 0 <= size <= room:
            raise ValueError("the body is too large")
        return self.rfile.read(size)

    def log_message(self, format: str, *args: Any) -> None:
        """The terminal belongs to the run's progress."""
