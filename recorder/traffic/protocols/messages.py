"""Anthropic Messages."""

import json
from collections.abc import Iterator

from recorder.traffic.conversation import Call, Json, Message, ModelRequest, Reply, Tool
from recorder.traffic.protocols.encoding import arguments_object, event_stream, json_response, text_of
from recorder.traffic.server import HttpResponse

_SIGNATURE = "c2NyaXB0ZWQ="  # clients drop thinking that has none
HISTORY = "messages"


def read_request(path: str, body: Json) -> ModelRequest:
    entries = body["messages"]
    system = [body.get("system"), *(entry["content"] for entry in entries if entry["role"] == "system")]
    return ModelRequest(
        protocol="messages",
        model=body.get("model", ""),
        system="\n".join(filter(None, map(text_of, system))),
        tools=[
            Tool(tool["name"], tool.get("input_schema", {}), tool.get("description") or "")
            for tool in body.get("tools") or ()
        ],
        messages=[message for entry in entries for message in _read_messages(entry)],
        stream=bool(body.get("stream")),
    )


def _read_messages(entry: Json) -> Iterator[Message]:
    content = entry["content"]
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    if entry["role"] == "assistant":
        calls = (Call(block["name"], json.dumps(block["input"])) for block in blocks if block["type"] == "tool_use")
        yield Message("assistant", text_of(blocks), tuple(calls))
    elif entry["role"] == "user":
        for block in blocks:
            if block["type"] == "tool_result":
                yield Message("tool", text_of(block.get("content")))
            elif block["type"] == "text":
                yield Message("user", block["text"])


def read_tokens(event: Json) -> Json:
    usage = event.get("message", event).get("usage") or {}
    fresh, cached = usage.get("input_tokens"), usage.get("cache_read_input_tokens")
    context = None if fresh is None else fresh + (cached or 0) + (usage.get("cache_creation_input_tokens") or 0)
    return {"context": context, "cached": cached, "output": usage.get("output_tokens")}


def entry(role: str, text: str) -> Json:
    return {"role": role, "content": [{"type": "text", "text": text}]}


def write_reply(request: ModelRequest, reply: Reply) -> HttpResponse:
    tokens = reply.tokens
    usage = {
        "input_tokens": tokens.input,
        "cache_read_input_tokens": tokens.cache_read,
        "cache_creation_input_tokens": 0,
        "output_tokens": tokens.completion,
    }
    head = {"id": f"msg_{reply.id}", "type": "message", "role": "assistant", "model": request.model, "usage": usage}
    ending = {"stop_reason": "tool_use" if reply.call else "end_turn", "stop_sequence": None}
    blocks = list(_blocks(reply))
    if not request.stream:
        return json_response({**head, "content": blocks, **ending})
    events: list[Json] = [{"type": "message_start", "message": {**head, "content": [], "stop_reason": None}}]
    for index, block in enumerate(blocks):
        events += [{**event, "index": index} for event in _block_events(block)]
    events += [{"type": "message_delta", "delta": ending, "usage": usage}, {"type": "message_stop"}]
    return event_stream(events, named=True)


def _blocks(reply: Reply) -> Iterator[Json]:
    if reply.reasoning:
        yield {"type": "thinking", "thinking": reply.reasoning, "signature": _SIGNATURE}
    if reply.text:
        yield {"type": "text", "text": reply.text}
    if call := reply.call:
        yield {"type": "tool_use", "id": f"toolu_{reply.id}", "name": call.name, "input": arguments_object(call)}


def _block_events(block: Json) -> Iterator[Json]:
    """A block starts empty, and its fields arrive as deltas."""
    fields = [name for name in ("thinking", "signature", "text") if name in block]
    empty: Json = dict.fromkeys(fields, "")
    deltas = [{"type": f"{name}_delta", name: block[name]} for name in fields]
    if "input" in block:
        empty, deltas = {"input": {}}, [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
    yield {"type": "content_block_start", "content_block": block | empty}
    yield from ({"type": "content_block_delta", "delta": delta} for delta in deltas)
    yield {"type": "content_block_stop"}


def error_body(status: int, message: str) -> Json:
    kinds = {400: "invalid_request_error", 401: "authentication_error", 429: "rate_limit_error"}
    return {"type": "error", "error": {"type": kinds.get(status, "api_error"), "message": message}}
