"""OpenAI Responses."""

import time
from collections.abc import Iterator

from recorder.traffic.conversation import Call, Json, Message, ModelRequest, Reply, Tokens, Tool
from recorder.traffic.protocols import chat
from recorder.traffic.protocols.encoding import event_stream, json_response, text_of
from recorder.traffic.server import HttpResponse

error_body = chat.error_body
HISTORY = "input"


def read_request(path: str, body: Json) -> ModelRequest:
    items = [{"role": "user", "content": body["input"]}] if isinstance(body["input"], str) else body["input"]
    system = [text_of(item.get("content")) for item in items if item.get("role") in chat.SYSTEM_ROLES]
    # Some models are told of their tools inside the input.
    groups = [tool for holder in (body, *items) for tool in holder.get("tools") or ()]
    declared = [tool for group in groups for tool in (group["tools"] if group["type"] == "namespace" else [group])]
    return ModelRequest(
        protocol="responses",
        model=body.get("model", ""),
        system="\n".join(filter(None, [body.get("instructions"), *system])),
        tools=[
            Tool(tool.get("name", tool["type"]), tool.get("parameters"), tool.get("description") or "")
            for tool in declared
        ],
        messages=_read_messages(items),
        stream=bool(body.get("stream")),
    )


def _read_messages(items: list[Json]) -> list[Message]:
    messages: list[Message] = []
    for message in filter(None, map(_read_item, items)):
        if message.calls and messages and messages[-1].role == "assistant":  # one reply comes back as several items
            messages[-1] = Message("assistant", messages[-1].text, messages[-1].calls + message.calls)
        else:
            messages.append(message)
    return messages


def _read_item(item: Json) -> Message | None:
    match item.get("type", "message"):
        case "message" if item["role"] not in chat.SYSTEM_ROLES:
            return Message(item["role"], text_of(item["content"]))
        case "function_call":
            return Message("assistant", "", (Call(item["name"], item["arguments"]),))
        case "custom_tool_call":
            return Message("assistant", "", (Call(item["name"], item["input"], free_text=True),))
        case "function_call_output" | "custom_tool_call_output":
            return Message("tool", text_of(item["output"]))
    return None


def read_tokens(event: Json) -> Json:
    usage = event.get("response", event).get("usage") or {}
    cached = (usage.get("input_tokens_details") or {}).get("cached_tokens")
    return {"context": usage.get("input_tokens"), "cached": cached, "output": usage.get("output_tokens")}


def entry(role: str, text: str) -> Json:
    kind = "input_text" if role == "user" else "output_text"
    return {"type": "message", "role": role, "content": [{"type": kind, "text": text}]}


def write_reply(request: ModelRequest, reply: Reply) -> HttpResponse:
    head = {"id": f"resp_{reply.id}", "object": "response", "created_at": int(time.time()), "model": request.model}
    items = list(_output_items(reply))
    whole = {**head, "status": "completed", "output": items, "usage": _usage(reply.tokens)}
    if not request.stream:
        return json_response(whole)
    events: list[Json] = [{"type": "response.created", "response": head}]
    for index, item in enumerate(items):
        events += [{**event, "output_index": index} for event in _item_events(item, reply)]
    return event_stream([*events, {"type": "response.completed", "response": whole}], named=True)


def _output_items(reply: Reply) -> Iterator[Json]:
    if reply.reasoning:
        summary = [{"type": "summary_text", "text": reply.reasoning}]
        yield {"type": "reasoning", "id": f"rs_{reply.id}", "summary": summary}
    if reply.text:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        yield {"type": "message", "id": f"msg_{reply.id}", "role": "assistant", "content": content}
    if call := reply.call:
        common = {"call_id": f"call_{reply.id}", "name": call.name, "status": "completed"}
        if call.free_text:
            yield {"type": "custom_tool_call", "id": f"ctc_{reply.id}", "input": call.arguments, **common}
        else:
            yield {"type": "function_call", "id": f"fc_{reply.id}", "arguments": call.arguments, **common}


def _item_events(item: Json, reply: Reply) -> Iterator[Json]:
    if item["type"] == "message":
        yield {"type": "response.output_item.added", "item": {**item, "content": []}}
        yield {"type": "response.output_text.delta", "item_id": item["id"], "content_index": 0, "delta": reply.text}
    else:
        yield {"type": "response.output_item.added", "item": item}
    yield {"type": "response.output_item.done", "item": item}


def _usage(tokens: Tokens) -> Json:
    return {
        "input_tokens": tokens.prompt,
        "input_tokens_details": {"cached_tokens": tokens.cache_read},
        "output_tokens": tokens.completion,
        "output_tokens_details": {"reasoning_tokens": tokens.reasoning},
        "total_tokens": tokens.prompt + tokens.completion,
    }
