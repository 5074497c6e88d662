"""What a long or interactive session brings and a script does not: compaction, background work, limits, rewinds.

The samples are the real CLIs' logs, written against a made-up model.
"""

import json

import pytest

from recorder.agents.live_log import parse_since
from recorder.agents.logs import parse_log
from recorder.agents.prices import priced
from tests.logs_support import as_lines, calls, lines_of, native_log, prompts, tokens


def read(name):
    return parse_log(name.partition("-")[0], native_log(f"eventful/{name}"))


def said(transcript):
    return [step.text for step in transcript.steps if step.kind == "text" and not step.subagent]


@pytest.mark.parametrize("name", ["codex-cut-off", "claude-cut-off", "cline-compacted"])
def test_the_output_limit_is_no_error_of_the_providers(name):
    transcript = read(name)
    assert (transcript.steps[-1].text, transcript.cut_off, transcript.answered) == ("Half", True, False)


def opencode_session(*messages):
    """Each message is its fields, then its parts."""
    timed = [
        {"info": {"id": f"msg_{n}", "time": {"created": 1_800_000_000_000 + n}, **info}, "parts": parts}
        for n, (info, *parts) in enumerate(messages)
    ]
    export = {"info": {"id": "ses_1", "version": "1.19.5"}, "messages": timed}
    return parse_log("opencode", {"export": json.dumps(export).encode()})


USER, REPLY = {"role": "user"}, {"role": "assistant", "finish": "stop"}


def words(text, **more):
    return {"type": "text", "text": text, **more}


def tool(name, status, **state):
    return {"type": "tool", "tool": name, "state": {"status": status, "input": {"command": "make"}, **state}}


def test_opencode_repeats_the_prompt_after_an_overflow():
    transcript = opencode_session(
        (USER, words("Go")),
        ({"role": "assistant"},),
        (USER, {"type": "compaction", "auto": True, "overflow": True}),
        (REPLY | {"summary": True}, words("So far")),
        (USER, words("Go"), words("[Attached image/png: a.png]")),
        (REPLY, words("Done")),
        (USER, words("Go")),
    )
    assert [step.text for step in transcript.steps] == ["Go", "Done", "Go"]


def test_opencode_command_that_the_person_ran_is_not_the_agents():
    transcript = opencode_session(
        (USER, words("The following tool was executed by the user", synthetic=True)),
        ({"role": "assistant"}, tool("bash", "completed", output="ok")),
        (USER, words("Go")),
        (REPLY, words("Done")),
    )
    assert [step.text for step in transcript.steps] == ["Go", "Done"]


def test_opencode_calls_that_the_person_stopped_are_not_the_models_failures():
    aborted = "(no output)\n\n<shell_metadata>\nUser aborted the command\n</shell_metadata>"
    parts = [
        tool("bash", "completed", output=aborted, metadata={"exit": None}),
        tool("bash", "completed", output="exceeding timeout", metadata={"exit": None}),
        tool("question", "error", error="The user dismissed this question"),
    ]
    assert [call.fault for call in calls(opencode_session((REPLY, *parts)))] == ["unfinished", "failed", "denied"]


def test_codex_summary_is_paid_for_but_not_said():
    transcript = read("codex-compacted")
    assert said(transcript) == ["Starting", "Done"]
    assert len(transcript.requests) == 8 and transcript.answered


def test_codex_missing_image_moved_file_and_command_left_running():
    by_tool = {call.tool: call for call in calls(read("codex-compacted"))}
    assert by_tool["view_image"].fault == "failed"
    assert [(edit.path, edit.status) for edit in by_tool["apply_patch"].edits] == [
        ("a.txt", "deleted"),
        ("b.txt", "modified"),
    ]
    assert (by_tool["exec_command"].text, by_tool["exec_command"].fault) == ("sleep 100", None)


def test_codex_scripts_give_way_to_what_they_ran_unless_they_fail():
    transcript = read("codex-scripts")
    own = [call for call in calls(transcript) if not call.subagent]
    assert [(call.text if call.tool == "exec_command" else call.tool, call.fault) for call in own] == [
        ("sleep 1;echo b", None), ("sleep 1; echo a", None), ("exec", "failed"),
        ("echo one", None), ("echo two", None),
        ("echo x", None), ("exec", "failed"),
        ("sleep 2; echo late", None), ("exec", None), ("spawn_agent", None), ("wait_agent", None),
    ]  # fmt: skip
    assert own[1].duration_s > 0.8 and own[7].duration_s > 2
    assert own[3].ended_s <= own[4].started_s
    assert own[6].output.startswith("apply_patch verification failed")
    assert own[8].text.startswith("await new Promise")
    assert all(call.context_tokens == 1000 for call in own)
    assert not transcript.notes


def test_codex_failed_call_of_an_mcp_tool():
    payloads = [
        ("response_item", {"type": "function_call", "name": "lookup", "call_id": "1", "arguments": "{}"}),
        ("event_msg", {"type": "item_completed", "item": {"type": "McpToolCall", "id": "1", "status": "failed"}}),
        ("response_item", {"type": "function_call_output", "call_id": "1", "output": "No such row"}),
    ]
    log = as_lines({"type": kind, "payload": payload} for kind, payload in payloads)
    assert [(call.fault, call.output) for call in calls(parse_log("codex", {"log": log}))] == [
        ("failed", "No such row")
    ]


def test_codex_call_with_an_empty_command():
    call = {"type": "function_call", "name": "exec_command", "call_id": "1", "arguments": '{"cmd": []}'}
    transcript = parse_log("codex", {"log": as_lines([{"type": "response_item", "payload": call}])})
    assert [step.arguments for step in transcript.steps] == [{"cmd": []}]


def test_codex_reviewers_commands_count_once():
    assert [(call.text, bool(call.subagent)) for call in calls(read("codex-review"))] == [("echo diff", True)]


def test_codex_goes_on_in_a_new_file_after_a_rewind():
    log = dict(reversed(native_log("eventful/codex-reverted").items()))
    transcript = parse_log("codex", log)
    assert (prompts(transcript), said(transcript)) == (["One", "Two", "Three"], ["A1", "A2", "A3"])


def answered_as_it_grows(name):
    """The main agent's last words, at each point where the log reads as finished."""
    lines = lines_of(f"eventful/{name}/1.jsonl")
    growing = (parse_log("claude", {"log": as_lines(lines[:n])}) for n in range(len(lines) + 1))
    return list(dict.fromkeys(said(transcript)[-1] for transcript in growing if transcript.answered))


def test_claude_has_not_answered_while_it_waits_for_work_in_the_background():
    assert answered_as_it_grows("claude-background") == ["All done"]
    assert "Done" not in answered_as_it_grows("claude-resumed")


def test_claude_has_not_answered_once_it_is_told_more():
    lines = lines_of("claude/session.jsonl")
    hook = {"type": "user", "isMeta": True, "message": {"content": "Stop hook feedback: run the tests"}}
    assert not parse_log("claude", {"log": as_lines([*lines, hook])}).answered


def test_claude_message_from_another_agent_is_no_prompt():
    lines = [
        {"type": "user", "origin": {"kind": kind}, "message": {"content": kind}}
        for kind in ("human", "peer", "channel", "auto-continuation")
    ]
    assert prompts(parse_log("claude", {"log": as_lines(lines)})) == ["human"]


def test_claude_unknown_exit_codes_and_calls_that_the_provider_runs():
    transcript = read("claude-resumed")
    *commands, advisor = calls(transcript)
    assert [(call.ok, call.exit_code) for call in commands] == [(True, None)] * 3
    assert (advisor.tool, advisor.ok, advisor.output) == ("advisor", True, "Advice")
    assert not transcript.notes


def test_claude_resumed_part_has_only_its_own_cost():
    whole = read("claude-resumed")
    assert priced(whole.requests, None).cost_usd == pytest.approx(0.05955)
    since = next(step.started_s for step in whole.steps if step.text == "Next")
    resumed = parse_since("claude", native_log("eventful/claude-resumed"), since)
    assert priced(resumed.requests, None).cost_usd == pytest.approx(0.00315)


def test_gemini_copies_made_by_compaction_are_no_steps():
    transcript = read("gemini-compacted")
    assert (prompts(transcript), said(transcript)[1:]) == (["One", "Two"], ["Running", "Again", "Done"])
    assert [call.exit_code for call in calls(transcript)] == [0, None]  # the second went to the background


@pytest.mark.parametrize(
    "text",
    [
        "I ran the following shell command:\nls",
        "Here is the user's editor context as a JSON object.",
        "Here is a summary of changes in the user's editor context, in JSON format.",
        "[System: You successfully executed a tool but returned an empty response.]",
        "User has manually exited Plan Mode.",
    ],
)
def test_gemini_notes_to_the_model_are_no_prompts(text):
    lines = [*lines_of("gemini/session.jsonl"), {"id": "added", "type": "user", "content": [{"text": text}]}]
    assert text not in prompts(parse_log("gemini", {"log": as_lines(lines)}))


def test_cline_compaction_and_reminders_add_nothing():
    transcript = read("cline-compacted")
    assert prompts(transcript) == ["Do it"]
    assert [call.text for call in calls(transcript)] == ["echo a", "echo b"]
    assert tokens(transcript)[0] == 905_000


def cline_files():
    log = native_log("eventful/cline-compacted")
    _, manifest, messages = (json.loads(log[name]) for name in sorted(log))
    return manifest, messages


def cline_parsed(*documents):
    return parse_log("cline", {str(n): json.dumps(document).encode() for n, document in enumerate(documents)})


def test_cline_has_not_answered_after_a_reminder():
    _, messages = cline_files()
    del messages["messages"][7:]
    assert not cline_parsed(messages).answered


def test_cline_fork_is_not_charged_for_its_parent():
    manifest, messages = cline_files()
    manifest["metadata"] = {"fork": {"forkedFromSessionId": "a", "forkedAt": "2027-01-04T18:52:11.450Z"}}
    assert tokens(cline_parsed(manifest, messages))[0] == 4000


def test_pi_skill_and_stopped_command():
    skill = '<skill name="tidy" location="/skills/tidy/SKILL.md">\nLong instructions\n</skill>\n\nthe parser'
    stopped = [{"type": "text", "text": "building\n" * 100 + "\nCommand aborted"}]
    messages = [
        {"role": "user", "content": skill},
        {"role": "assistant", "content": [{"type": "toolCall", "id": "1", "name": "bash", "arguments": {}}]},
        {"role": "toolResult", "toolCallId": "1", "isError": True, "content": stopped},
    ]
    transcript = parse_log("pi", {"log": as_lines({"type": "message", "message": each} for each in messages)})
    assert (prompts(transcript), calls(transcript)[0].fault) == (["/skill:tidy the parser"], "unfinished")


def test_aider_ask_architect_and_reasoning():
    transcript = read("aider-modes")
    assert prompts(transcript) == ["What is in it?", "Make it y"]
    assert [(step.kind, step.text) for step in transcript.steps[1:3]] == [("reasoning", "Hmm"), ("text", "It holds x.")]
    assert len(transcript.requests) == 3 and not transcript.notes


def test_aider_has_not_answered_while_it_may_lint_test_or_ask_again():
    log = native_log("aider/two-turns")
    log["events.jsonl"] = b"".join(log["events.jsonl"].splitlines(keepends=True)[:-1])
    assert not parse_log("aider", log).answered


def test_aider_counts_cache_writes_twice():
    chat = "> Aider v0.86.2  \n\n#### Go  \n\nDone\n\n> Tokens: 13k sent, 2.0k cache write, 1.0k cache hit, 5 received.  \n"
    assert tokens(parse_log("aider", {"chat.md": chat.encode()})) == (8000, 1000, 2000, 5, None)
