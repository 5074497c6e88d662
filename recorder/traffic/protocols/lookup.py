"""Tell a request's wire protocol by its path."""

import json
from typing import Literal, Protocol

from recorder.traffic.conversation import Json, ModelRequest, Reply
from recorder.traffic.protocols import chat, gemini, messages, responses
from recorder.traffic.server import HttpResponse

UNREADABLE = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


class Wire(Protocol):
    """What each protocol's module provides."""

    HISTORY: str  # the key of the list that holds the conversation

    def read_request(self, path: str, body: Json) -> ModelRequest: ...

    def read_tokens(self, event: Json) -> Json:
        """What one event of a reply, or a whole reply, reports of `context`, `cached` and `output`."""

    def entry(self, role: Literal["user", "assistant"], text: str) -> Json:
        """Plain words, as an item of a request's HISTORY."""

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


def model_request(path: str, body: bytes) -> ModelRequest | None:
    """None also for one that we cannot read, which is still passed on and kept."""
    try:
        request = wire.read_request(path, json.loads(body)) if (wire := wire_for(path)) else None
    except UNREADABLE:
        return None
    texts = (text for tool in request.tools for text in (tool.name, tool.description)) if request else ()
    return request if all(isinstance(text, str) for text in texts) else None
