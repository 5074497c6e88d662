"""OpenAI Chat Completions."""

import time

from recorder.traffic.conversation import Call, Json, Message, ModelRequest, Reply, Tokens, Tool
from recorder.traffic.protocols.encoding import event_stream, json_response, text_of
from recorder.traffic.server import HttpResponse

SYSTEM_ROLES = ("system", "developer")
HISTORY = "messages"


def read_request(path: str, body: Json) -> ModelRequest:
    entries = body["messages"]
    functions = [tool["function"] for tool in body.get("tools") or () if "function" in tool]
    return ModelRequest(
        protocol="chat",
        model=body.get("model", ""),
        system="\n".join(text_of(entry["content"]) for entry in entries if entry["role"] in SYSTEM_ROLES),
        tools=[Tool(each["name"], each.get("parameters", {}), each.get("description") or "") for each in functions],
        messages=[_read_message(entry) for entry in entries if entry["role"] not in SYSTEM_ROLES],
        stream=bool(body.get("stream")),
    )


def _read_message(entry: Json) -> Message:
    calls = (Call(call["function"]["name"], call["function"]["arguments"]) for call in entry.get("tool_calls") or ())
    return Message(entry["role"], text_of(entry.get("content")), tuple(calls))


def read_tokens(event: Json) -> Json:
    usage = event.get("usage") or {}
    cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens")
    return {"context": usage.get("prompt_tokens"), "cached": cached, "output": usage.get("completion_tokens")}


def entry(role: str, text: str) -> Json:
    return {"role": role, "content": text}


def write_reply(request: ModelRequest, reply: Reply) -> HttpResponse:
    head = {"id": f"chatcmpl-{reply.id}", "created": int(time.time()), "model": request.model}
    parts, usage = _message_parts(reply), _usage(reply.tokens)
    finish = "tool_calls" if reply.call else "stop"
    if not request.stream:
        choice = {"index": 0, "message": {"role": "assistant", "content": None, **parts}, "finish_reason": finish}
        return json_response({**head, "object": "chat.completion", "choices": [choice], "usage": usage})

    def chunk(delta: Json, reason: str | None = None) -> Json:
        choice = {"index": 0, "delta": delta, "finish_reason": reason}
        return {**head, "object": "chat.completion.chunk", "choices": [choice]}

    deltas = [chunk({key: value}) for key, value in {"role": "assistant", **parts}.items()]
    return event_stream([*deltas, chunk({}, finish), {**chunk({}), "choices": [], "usage": usage}], closing="[DONE]")


def _message_parts(reply: Reply) -> Json:
    parts: Json = {"reasoning_content": reply.reasoning, "content": reply.text}
    if reply.call:
        function = {"name": reply.call.name, "arguments": reply.call.arguments}
        parts["tool_calls"] = [{"index": 0, "id": f"call_{reply.id}", "type": "function", "function": function}]
    return {key: value for key, value in parts.items() if value}


def _usage(tokens: Tokens) -> Json:
    return {
        "prompt_tokens": tokens.prompt,
        "prompt_tokens_details": {"cached_tokens": tokens.cache_read},
        "completion_tokens": tokens.completion,
        "completion_tokens_details": {"reasoning_tokens": tokens.reasoning},
        "total_tokens": tokens.prompt + tokens.completion,
    }


def error_body(status: int, message: str) -> Json:
    code = {401: "invalid_api_key", 429: "rate_limit_exceeded"}.get(status)
    kind = {400: "invalid_request_error", 401: "authentication_error", 429: "rate_limit_error"}.get(status, "api_error")
    return {"error": {"message": message, "type": kind, "code": code}}
