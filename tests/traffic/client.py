"""The least of a chat client, to see what a scripted model replies."""

from pathlib import Path

import httpx

from tests.agents_support import script_of
from tests.traffic.provider import Provider

TOOLS = {
    "read": ["filePath"],
    "edit": ["filePath", "oldString", "newString"],
    "write": ["filePath", "content"],
    "bash": ["command"],
}


def post(model, path, body):
    with httpx.Client(trust_env=False, verify=False) as client:
        return client.post(model.endpoint.url + path, json=body)


def ask(model, messages, tools=TOOLS):
    offered = [
        {"function": {"name": name, "parameters": {"properties": dict.fromkeys(keys), "required": keys}}}
        for name, keys in tools.items()
    ]
    return post(model, "/v1/chat/completions", {"messages": messages, "tools": offered}).json()["choices"][0]["message"]


def take_turn(model, messages, prompt, tools=TOOLS):
    """Adds the turn to `messages`, and returns its replies."""
    replies = []
    messages.append({"role": "user", "content": prompt})
    while True:
        replies.append(ask(model, messages, tools))
        messages.append(replies[-1])
        if "tool_calls" not in replies[-1]:
            return replies
        messages.append({"role": "tool", "content": "done"})


def usage_of(*turns):
    """What the server reports for a script that is played to its end."""
    with Provider(script_of(*turns), Path("/workspace")) as model:
        messages = []
        for _ in turns:
            take_turn(model, messages, "Go on.")
        return model.usage
