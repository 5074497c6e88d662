"""Who may use the viewer: a page of its own, on this machine, that has the token."""

import secrets
from urllib.parse import urlencode

from starlette.middleware.base import RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response

_LOOPBACK_NAMES = ("127.0.0.1", "localhost", "[::1]")
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",  # each page states the rest of its policy itself
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """The token travels in each address. A cookie would also go to every other server on this machine."""

    def __init__(self) -> None:
        self.token = secrets.token_urlsafe(24)
        self._ticket: str | None = None

    def link(self, path: str, **query: object) -> str:
        given = {name: value for name, value in query.items() if value}
        return f"{path}?{urlencode({**given, 'token': self.token}, doseq=True)}"

    def link_for_one_use(self) -> str:
        """For a browser's command line, which other users of this machine can read."""
        self._ticket = secrets.token_urlsafe(24)
        return f"/?ticket={self._ticket}"

    async def __call__(self, request: Request, call_next: RequestResponseEndpoint) -> Response:
        response = self._turn_away(request) or await call_next(request)
        response.headers.update(_HEADERS)
        return response

    def _turn_away(self, request: Request) -> Response | None:
        host = request.headers.get("host", "")
        name, _, port = host.rpartition(":")
        if (name if port.isdigit() else host).lower() not in _LOOPBACK_NAMES:
            return PlainTextResponse("The viewer answers only at 127.0.0.1 and localhost.", 403)
        if request.headers.get("origin") not in (None, f"http://{host}"):
            return PlainTextResponse("The viewer answers only its own pages.", 403)
        if self._ticket and _same(request.query_params.get("ticket", ""), self._ticket):
            self._ticket = None
            return RedirectResponse(self.link("/"), 303)
        if not _same(request.query_params.get("token", ""), self.token):
            return PlainTextResponse("The token is missing or old. Open the address that `recorder view` printed.", 403)
        return None


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(), secret.encode())
