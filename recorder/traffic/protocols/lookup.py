"""Tell a request's wire protocol by its path."""

from typing import Protocol

from recorder.traffic.conversation import Json, ModelRequest, Reply
from recorder.traffic.protocols import chat, gemini, messages, responses
from recorder.traffic.server import HttpResponse


class Wire(Protocol):
    """What each protocol's module provides."""

    def read_request(self, path: str, body: Json) -> ModelRequest: ...

    def write_reply(self, request: ModelRequest, reply: Reply) -> HttpResponse: ...

    def error_body(self, status: int, message: str) -> Json: ...


_BY_ENDING: dict[str, Wire] = {
    "/chat/completions": chat,
    "/responses": responses,
    "/messages": messages,
    ":generateContent": gemini,
    ":streamGenerateContent": gemini,
}


def wire_for(path: str) -> Wire | None:
    """None for a request that asks no model for a reply, such as a token count or a list of models."""
    route = path.partition("?")[0]
    return next((wire for ending, wire in _BY_ENDING.items() if route.endswith(ending)), None)
