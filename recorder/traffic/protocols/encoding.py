"""What the wire protocols have in common."""

import json
from collections.abc import Iterable

from recorder.traffic.conversation import Call, Json
from recorder.traffic.server import HttpResponse


def text_of(content: str | list[Json] | None) -> str:
    """The words of a message, which may be a string or a list of blocks."""
    if isinstance(content, list):
        return "\n".join(block["text"] for block in content if block.get("text"))
    return content or ""


def arguments_object(call: Call) -> Json:
    """For protocols that carry arguments as an object, and so cannot carry broken JSON."""
    try:
        return dict(json.loads(call.arguments))
    except ValueError, TypeError:
        return {"malformed": call.arguments}


def json_response(body: Json, status: int = 200, headers: dict[str, str] | None = None) -> HttpResponse:
    data = json.dumps(body).encode()
    described = {"content-type": "application/json", "content-length": str(len(data))}
    return HttpResponse(status, described | (headers or {}), [data])


def event_stream(events: Iterable[Json], *, named: bool = False, closing: str = "") -> HttpResponse:
    """Server-sent events; `named` repeats each one's type as its name."""
    lines = [(f"event: {event['type']}\n" if named else "") + f"data: {json.dumps(event)}\n\n" for event in events]
    if closing:
        lines.append(f"data: {closing}\n\n")
    return HttpResponse(200, {"content-type": "text/event-stream"}, [line.encode() for line in lines])
