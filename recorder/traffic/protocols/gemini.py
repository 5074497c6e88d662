"""Gemini generateContent."""

import json
from collections.abc import Iterator

from recorder.traffic.conversation import Call, Json, Message, ModelRequest, Reply, Tool
from recorder.traffic.protocols.encoding import arguments_object, event_stream, json_response, text_of
from recorder.traffic.server import HttpResponse

HISTORY = "contents"


def read_request(path: str, body: Json) -> ModelRequest:
    model, _, method = path.partition("?")[0].partition("/models/")[2].rpartition(":")
    functions = [function for tool in body.get("tools") or () for function in tool.get("functionDeclarations", ())]
    return ModelRequest(
        protocol="gemini",
        model=model,
        system=text_of((body.get("systemInstruction") or {}).get("parts")),
        tools=[
            Tool(
                each["name"], each.get("parametersJsonSchema", each.get("parameters", {})), each.get("description", "")
            )
            for each in functions
        ],
        messages=[message for entry in body["contents"] for message in _read_messages(entry)],
        stream=method == "streamGenerateContent",
    )


def _read_messages(entry: Json) -> Iterator[Message]:
    parts = [part for part in entry.get("parts", ()) if not part.get("thought")]
    if entry.get("role") == "model":
        called = [part["functionCall"] for part in parts if "functionCall" in part]
        calls = (Call(call["name"], json.dumps(call.get("args", {}))) for call in called)
        yield Message("assistant", text_of(parts), tuple(calls))
        return
    for part in parts:
        if "functionResponse" in part:
            yield Message("tool", json.dumps(part["functionResponse"].get("response")))
        elif "text" in part:
            yield Message("user", part["text"])


def read_tokens(event: Json) -> Json:
    usage = event.get("usageMetadata") or {}
    output = usage.get("candidatesTokenCount", 0) + usage.get("thoughtsTokenCount", 0) or None
    return {"context": usage.get("promptTokenCount"), "cached": usage.get("cachedContentTokenCount"), "output": output}


def entry(role: str, text: str) -> Json:
    return {"role": "user" if role == "user" else "model", "parts": [{"text": text}]}


def write_reply(request: ModelRequest, reply: Reply) -> HttpResponse:
    parts: list[Json] = []
    if reply.reasoning:
        parts.append({"text": reply.reasoning, "thought": True})
    if reply.text:
        parts.append({"text": reply.text})
    if reply.call:
        parts.append({"functionCall": {"name": reply.call.name, "args": arguments_object(reply.call)}})
    tokens = reply.tokens
    body = {
        "responseId": reply.id,
        "modelVersion": request.model,
        "candidates": [{"index": 0, "content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": tokens.prompt,
            "cachedContentTokenCount": tokens.cache_read,
            "candidatesTokenCount": tokens.output,
            "thoughtsTokenCount": tokens.reasoning,
            "totalTokenCount": tokens.prompt + tokens.completion,
        },
    }
    return event_stream([body]) if request.stream else json_response(body)


def error_body(status: int, message: str) -> Json:
    kinds = {400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 429: "RESOURCE_EXHAUSTED"}
    return {"error": {"code": status, "message": message, "status": kinds.get(status, "INTERNAL")}}
