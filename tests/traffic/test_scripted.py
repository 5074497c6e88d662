import json
import socket
from pathlib import Path

import httpx
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from recorder.model.errors import RecorderError
from recorder.model.script import Edit
from recorder.traffic.conversation import Call, Message
from recorder.traffic.patches import whole_lines
from recorder.traffic.scripts import load_script
from tests.agents_support import script_of
from tests.support import write_files
from tests.traffic.client import TOOLS, ask, post, take_turn
from tests.traffic.provider import Provider

FIRST = [{"read": "a.py"}, {"shell": "ls"}, {"say": "First."}]
SECOND = [{"say": "Second."}]
DELEGATING = [{"delegate": [{"shell": "inner"}, {"say": "Inner."}]}, {"say": "Outer."}]


def serving(*turns):
    return Provider(script_of(*turns), Path("/workspace"))


def gist(reply):
    call = reply.get("tool_calls", [{}])[0].get("function")
    return (call["name"], *json.loads(call["arguments"]).values()) if call else reply["content"]


def test_each_prompt_gets_its_turn_and_then_the_script_is_over():
    with serving(FIRST, SECOND) as model:
        messages = []
        turns = [[gist(reply) for reply in take_turn(model, messages, "Go.")] for _ in range(3)]
    assert turns == [
        [("read", "/workspace/a.py"), ("bash", "ls"), "First."],
        ["Second."],
        ["I have nothing more to change."],
    ]


def test_retries_side_requests_and_reminders_do_not_move_the_script_but_a_new_prompt_does():
    with serving(FIRST, SECOND) as model:
        messages = [{"role": "user", "content": "Go."}]
        first = ask(model, messages)
        paid = model.usage
        assert "tool_calls" not in ask(model, messages, tools={})
        assert model.usage == paid
        assert gist(ask(model, messages)) == gist(first)

    messages += [first, {"role": "tool", "content": "x"}]
    with serving(FIRST, SECOND) as fresh:
        assert gist(ask(fresh, [*messages, {"role": "user", "content": "<system-reminder>"}])) == ("bash", "ls")
        assert gist(ask(fresh, [*messages, {"role": "user", "content": "Stop that."}])) == "Second."


def test_a_sub_agent_plays_its_own_actions_and_without_one_the_model_does():
    with_task = {**TOOLS, "task": ["description", "prompt", "subagent_type"]}
    with serving(DELEGATING) as model:
        call, answer = take_turn(model, [], "Go.", with_task)
        assert gist(answer) == "Outer."
        assert [gist(reply) for reply in take_turn(model, [], gist(call)[2])] == [("bash", "inner"), "Inner."]
        assert [gist(reply) for reply in take_turn(model, [], "Go.")] == [("bash", "inner"), "Outer."]


def test_tools_of_one_name_are_told_apart_by_their_arguments():
    with serving([{"edit": {"path": "a", "old": "x", "new": "y"}}]) as model:
        call, answer = take_turn(model, [], "Go.", {"edit": ["path", "edits"]})
        assert gist(call) == ("edit", "/workspace/a", [{"oldText": "x", "newText": "y"}])
        assert gist(answer) == "Done."
        (refusal,) = take_turn(model, [], "Go.", {"edit": ["something_else"]})
        assert gist(refusal).startswith("None of the tools offered can do this")


SHELL = {"type": "object", "properties": {"command": {}}}
ARGUMENTS = {"command": "one"}
REQUESTS = {
    "/v1/chat/completions": {
        "tools": [{"function": {"name": "bash", "parameters": SHELL}}],
        "messages": [
            {"role": "system", "content": "Rules."},
            {"role": "user", "content": [{"type": "text", "text": "Go."}]},
            {
                "role": "assistant",
                "content": "Look.",
                "tool_calls": [{"function": {"name": "bash", "arguments": json.dumps(ARGUMENTS)}}],
            },
            {"role": "tool", "content": "1"},
        ],
    },
    "/v1/responses": {
        "instructions": "Rules.",
        "tools": [{"type": "function", "name": "bash", "parameters": SHELL}],
        "input": [
            {"role": "user", "content": "Go."},
            {"type": "reasoning", "summary": []},
            {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Look."}]},
            {"type": "function_call", "name": "bash", "arguments": json.dumps(ARGUMENTS)},
            {"type": "function_call_output", "output": "1"},
        ],
    },
    "/v1/messages?beta=true": {
        "system": [{"type": "text", "text": "Rules."}],
        "tools": [{"name": "bash", "input_schema": SHELL}],
        "messages": [
            {"role": "user", "content": "Go."},
            {
                "role": "assistant",
                "content": [
                    {"type": "text", "text": "Look."},
                    {"type": "tool_use", "name": "bash", "input": ARGUMENTS},
                ],
            },
            {"role": "user", "content": [{"type": "tool_result", "content": "1"}]},
        ],
    },
    "/v1beta/models/m:generateContent": {
        "systemInstruction": {"parts": [{"text": "Rules."}]},
        "tools": [{"functionDeclarations": [{"name": "bash", "parametersJsonSchema": SHELL}]}],
        "contents": [
            {"role": "user", "parts": [{"text": "Go."}]},
            {"role": "model", "parts": [{"text": "Look."}, {"functionCall": {"name": "bash", "args": ARGUMENTS}}]},
            {"role": "user", "parts": [{"functionResponse": {"response": 1}}]},
        ],
    },
}


@pytest.mark.parametrize("path", REQUESTS)
def test_every_protocol_gives_the_same_view_and_plays_on(path):
    with serving([{"shell": "one"}, {"shell": "second-command"}]) as model:
        assert "second-command" in post(model, path, REQUESTS[path]).text
    (request,) = model.requests
    assert (request.system, [tool.name for tool in request.tools]) == ("Rules.", ["bash"])
    assert request.messages == [
        Message("user", "Go."),
        Message("assistant", "Look.", (Call("bash", json.dumps(ARGUMENTS)),)),
        Message("tool", "1"),
    ]


@pytest.mark.parametrize("path", REQUESTS)
def test_errors_cost_nothing(path):
    with serving([{"shell": "one"}, {"status": 429, "retry_after_ms": 70}]) as model:
        refused = post(model, path, REQUESTS[path])
        assert (refused.status_code, refused.headers["retry-after-ms"]) == (429, "70")
        assert post(model, path, {"messages": 5}).status_code == 400
    assert model.usage.input is None


def test_it_serves_only_below_its_secret_prefix_and_only_while_open():
    with serving(FIRST) as model:
        url = httpx.URL(model.endpoint.url)
        guessed = httpx.post(url.join("/v1/chat/completions"), json=REQUESTS["/v1/chat/completions"], trust_env=False)
        assert (guessed.status_code, model.requests) == (404, [])
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((url.host, url.port))


fragments = st.text("ab\n", max_size=6)


@given(fragments, fragments.filter(bool), fragments, fragments)
def test_an_edit_widened_to_whole_lines_makes_the_same_change(before, old, after, new):
    text = f"{before}{old}{after}\n"
    assume(text.find(old) == len(before))
    old_lines, new_lines = whole_lines(Edit(path="f", old=old, new=new), text)
    lines, first = text.splitlines(), before.count("\n")
    assert lines[first : first + len(old_lines)] == old_lines
    lines[first : first + len(old_lines)] = new_lines
    assert lines == text.replace(old, new, 1).splitlines()


@pytest.mark.parametrize(
    ("model", "actions", "complaint"),
    [
        ("scripted/tidier", 'say = "x"', "no script 'tidier'. Use one of: scripted/tidy."),
        ("scripted/../scripts/tidy", 'say = "x"', "no script"),
        ("scripted/tidy", 'shel = "x"', "Did you mean 'shell'"),
        ("scripted/tidy", 'shell = "x"\nread = "y"', "both 'read' and 'shell'"),
        ("scripted/tidy", 'think = "x"', "does nothing"),
        ("scripted/tidy", 'say = "x"\n[[turns.actions]]\nsay = "y"', "action 1 calls no tool"),
    ],
)
def test_a_wrong_script_is_explained(tmp_path, model, actions, complaint):
    write_files(tmp_path, {"scripts/tidy.toml": f"[[turns]]\n[[turns.actions]]\n{actions}\n"})
    with pytest.raises(RecorderError, match=complaint):
        load_script(tmp_path, model)
