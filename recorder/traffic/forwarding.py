"""Pass a CLI's requests on to its provider, and each chunk of the response back as it comes."""

import os
import ssl
from collections.abc import Iterator, Mapping
from urllib.parse import unquote, urlsplit

import httpx

from recorder.traffic.protocols.encoding import json_response
from recorder.traffic.server import Dropped, HttpRequest, HttpResponse

CONNECT_TIMEOUT_S = 30  # there is none on replies: how long to wait for a model is the CLI's decision
_OF_ONE_HOP = frozenset({
    "connection", "keep-alive", "proxy-authorization", "proxy-connection", "te", "trailer", "transfer-encoding",
    "upgrade", "host", "content-length", "expect",
})  # fmt: skip
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


class Forwarder:
    """`upstreams` has the base URL behind each first part of a path, or behind "" for all. Nothing else is reached."""

    def __init__(self, upstreams: Mapping[str, str]) -> None:
        self._upstreams = upstreams
        remote = any(urlsplit(url).hostname not in _LOOPBACK for url in upstreams.values())
        secure = any(url.startswith("https:") for url in upstreams.values())
        self._client = httpx.Client(
            verify=_trusted_certificates() if secure else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            trust_env=remote,  # for the user's proxy
            timeout=httpx.Timeout(None, connect=CONNECT_TIMEOUT_S),
            limits=httpx.Limits(max_connections=None, keepalive_expiry=30),
        )

    def close(self) -> None:
        self._client.close()

    def __call__(self, sent: HttpRequest) -> HttpResponse:
        if (url := self._url_for(sent.path)) is None:
            return _refusal(404, "recorder forwards only to this session's provider.")
        # A plain body can be masked and searched, and a compressed stream may be held back by its compressor.
        headers = {name: value for name, value in sent.headers.items() if name not in _OF_ONE_HOP}
        headers["accept-encoding"] = "identity"
        as_sent = [(name.encode("latin-1"), value.encode("latin-1")) for name, value in headers.items()]
        try:
            request = httpx.Request(sent.method, url, headers=as_sent, content=sent.body)
            request.extensions["timeout"] = self._client.timeout.as_dict()
            response = self._client.send(request, stream=True)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError, httpx.InvalidURL) as error:
            return _refusal(502, f"recorder cannot reach {urlsplit(url).hostname}: {error}")
        except httpx.HTTPError as error:
            raise Dropped from error
        received = {name.decode().lower(): value.decode("latin-1") for name, value in response.headers.raw}
        left_out = _OF_ONE_HOP | {"content-encoding"}
        passed = {name: value for name, value in received.items() if name not in left_out}
        return HttpResponse(response.status_code, passed, _chunks(response))

    def _url_for(self, path: str) -> str | None:
        route, _, query = path.partition("?")
        if ".." in unquote(route).replace("\\", "/").split("/"):
            return None
        for mount, upstream in self._upstreams.items():
            if f"{route}/".startswith(f"{mount}/"):
                base, _, own_query = upstream.partition("?")
                queries = "&".join(filter(None, [own_query, query]))
                return base.rstrip("/") + route.removeprefix(mount) + (queries and f"?{queries}")
        return None


def _chunks(response: httpx.Response) -> Iterator[bytes]:
    try:
        yield from response.iter_bytes()
    except httpx.HTTPError as error:
        raise Dropped from error
    finally:
        response.close()


def _refusal(status: int, message: str) -> HttpResponse:
    return json_response({"error": {"message": message}}, status)


def _trusted_certificates() -> ssl.SSLContext:
    """Also those that the CLI would have trusted: the system's, and a company's own."""
    context = httpx.create_ssl_context()
    context.load_default_certs()
    for variable in ("NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE"):
        if os.path.isfile(path := os.environ.get(variable, "")):
            context.load_verify_locations(path)
    return context
