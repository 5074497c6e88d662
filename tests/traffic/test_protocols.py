"""Requests in shapes that no scripted model is sent."""

import json

from recorder.traffic.protocols.lookup import model_request


def test_tools_in_a_namespace_count_one_by_one():
    tools = [
        {"type": "custom", "name": "exec", "description": "Runs JavaScript."},
        {"type": "function", "name": "wait", "parameters": {"type": "object"}},
    ]
    declared = {"type": "additional_tools", "tools": [{"type": "namespace", "name": "functions", "tools": tools}]}
    body = {"input": [declared], "tools": [{"type": "web_search"}]}
    request = model_request("/v1/responses", json.dumps(body).encode())
    assert [tool.name for tool in request.tools] == ["web_search", "exec", "wait"]
    assert request.tools[1].description == "Runs JavaScript."
