"""What only one CLI, or only some of its versions, does."""

import json

import pytest

from recorder.agents.logs import parse_log
from recorder.agents.prices import priced
from tests.logs_support import as_lines, calls, lines_of, native_log, parsed, prompts, tokens


def test_opencode_reports_impossible_calls_as_completed():
    assert [(call.tool, call.fault) for call in calls(parsed("opencode/tool-errors.jsonl"))] == [
        ("read", "failed"), ("edit", "failed"), ("bash", "exit"), ("read", "malformed"), ("read", "malformed"),
        ("frobnicate", "unknown_tool"), ("read", None), ("question", "unknown_tool"),
    ]  # fmt: skip
    refused = parsed("opencode/permission-rejected.pty.txt")
    assert calls(refused)[0].fault == "denied" and not refused.answered


def opencode_export():
    return json.loads(native_log("opencode/export.json")["export.json"])


def test_opencode_attachments_and_a_forks_copies():
    export = opencode_export()
    export["messages"][0]["parts"].insert(0, {"type": "text", "synthetic": True, "text": "Called the Read tool"})
    export["info"]["time"]["created"] = export["messages"][-1]["info"]["time"]["created"]
    transcript = parse_log("opencode", {"export": json.dumps(export).encode()})
    assert prompts(transcript) == ["[[fix]] Fix add() in calc.py"]
    assert len(transcript.requests) == 1


def test_opencode_retries_come_from_its_diagnostics():
    export = opencode_export()
    export["messages"][2:] = []
    reply = export["messages"][1]
    reply["parts"], reply["info"]["error"] = [], {"name": "APIError", "data": {"message": "Busy", "statusCode": 429}}
    line = (
        'timestamp=2027-01-02T16:48:{}Z message="stream error" session.id={} small={} error.error="HTTP 429 \\"x\\""\n'
    )
    log = "".join(line.format(at, export["info"]["id"], small) for at, small in
                  [("26.000", "false"), ("27.000", "true"), ("28.000", "false"), ("33.700", "false")])  # fmt: skip
    transcript = parse_log("opencode", {"export": json.dumps(export).encode(), "opencode.log": log.encode()})
    assert [(step.text, step.http_status) for step in transcript.steps[1:]] == [('HTTP 429 "x"', 429)] * 2 + [
        ("Busy", 429)
    ]


def test_claude_retries_are_errors():
    assert [step.http_status for step in parsed("claude/retried").steps] == [None, 429, 429, 429]


def test_claude_fork_is_not_charged_for_its_parent():
    transcript = parsed("claude/fork.jsonl")
    assert len(prompts(transcript)) == 2
    assert tokens(transcript) == (300, 2000, 0, 4, 0)


def test_claude_counts_the_last_line_of_a_response():
    lines = lines_of("claude/session.jsonl")
    next(line for line in lines if line["type"] == "assistant")["message"]["usage"]["output_tokens"] = 1
    assert tokens(parse_log("claude", {"log": as_lines(lines + lines)}))[3] == 300


def test_claude_running_cost_counts_only_when_it_covers_everything():
    whole = parsed("claude/session.jsonl")
    assert (priced(whole.requests, None).cost_usd, priced(whole.requests, None).cost_source) == (0.0460125, "agent")
    killed = parse_log("claude", {"log": as_lines(lines_of("claude/session.jsonl")[:-1])})
    usage = priced(killed.requests, None)
    assert usage.cost_usd == pytest.approx(0.0460125) and usage.cost_source.startswith("agent and genai-prices")


def test_claude_interactive_noise_is_no_prompt():
    def user(content, **more):
        return {"type": "user", "message": {"content": content}, **more}

    lines = [
        user("Caveat: the messages below", isMeta=True),
        user("<command-name>/clear</command-name>"),
        user("<bash-input>ls</bash-input>"),
        user("This session is being continued", isCompactSummary=True),
        user([{"type": "text", "text": "<ide_selection>x</ide_selection>"}, {"type": "text", "text": "Fix <b>"}]),
        user([{"type": "text", "text": "[Request interrupted by user]"}]),
        user(
            "<command-message>r</command-message>\n<command-name>/review</command-name>\n<command-args>12</command-args>"
        ),
        {
            "type": "attachment",
            "attachment": {"type": "queued_command", "commandMode": "prompt", "prompt": "Also this"},
        },
    ]
    assert prompts(parse_log("claude", {"log": as_lines(lines)})) == ["Fix <b>", "/review 12", "Also this"]


def older_codex(name):
    """Versions before usage records, items and ordinals: they wrote token counts more than once."""
    lines = []
    for line in lines_of(name):
        payload = line.get("payload", {})
        line.pop("ordinal")
        if payload.get("item", {}).get("type") == "UserMessage":
            lines.append(line | {"payload": {"type": "user_message", "message": payload["item"]["content"][0]["text"]}})
        elif line["type"] != "token_usage_record" and "item" not in payload:
            lines += [line] * (2 if payload.get("type") == "token_count" else 1)
    return lines


def test_older_codex():
    transcript, current = (
        parse_log("codex", {"log": as_lines(older_codex("codex/session.jsonl"))}),
        parsed("codex/session.jsonl"),
    )
    assert tokens(transcript) == tokens(current)
    assert [(s.kind, s.text, s.output, s.ok) for s in transcript.steps] == [
        (s.kind, s.text, s.output, s.ok) for s in current.steps
    ]


def test_older_codex_fork_replays_its_parents_counts():
    parent = older_codex("codex/session.jsonl")
    second_turn = max(n for n, line in enumerate(parent) if line.get("payload", {}).get("type") == "task_started")
    fork = {"id": "01a2d764-ec00-7000-8000-000000000000", "forked_from_id": parent[0]["payload"]["id"]}
    header = parent[second_turn] | {"type": "session_meta", "payload": fork}
    assert tokens(parse_log("codex", {"log": as_lines([header, *parent])})) == (4500, 500, 0, 75, 25)


def test_earliest_codex_has_bare_records():
    def message(role, text):
        return {"type": "message", "role": role, "content": [{"text": text}]}

    lines = [
        {"id": "a", "timestamp": "2025-08-10T10:00:00Z", "instructions": None},
        {"record_type": "state"},
        message("user", "<environment_context>"),
        message("user", "List"),
        {"type": "function_call", "name": "shell", "call_id": "1", "arguments": '{"command": ["bash", "-lc", "ls x"]}'},
        {"type": "function_call_output", "call_id": "1", "output": '{"output": "no x", "metadata": {"exit_code": 2}}'},
        message("assistant", "None."),
    ]
    transcript = parse_log("codex", {"log": as_lines(lines)})
    assert [(step.text, step.exit_code) for step in transcript.steps] == [("List", None), ("ls x", 2), ("None.", None)]


def test_codex_command_that_outlives_its_first_output_ends_when_it_exits():
    lines = lines_of("codex/session.jsonl")
    ran = lines.pop(
        next(n for n, line in enumerate(lines) if line.get("payload", {}).get("item", {}).get("id") == "call_1")
    )
    ran["payload"]["completed_at_ms"] += 30_000
    ran["payload"]["item"]["exit_code"] = 1
    call = calls(parse_log("codex", {"log": as_lines([*lines, ran])}))[0]
    assert (round(call.duration_s), call.exit_code) == (30, 1)


def test_older_gemini_is_one_document():
    header, *updates = lines_of("gemini/session.jsonl")
    messages = {update["id"]: update for update in updates if "id" in update}
    document = json.dumps(header | {"messages": list(messages.values())}, indent=2).encode()
    assert parse_log("gemini", {"log": document}) == parsed("gemini/session.jsonl")


def test_gemini_working_folder_is_found_by_its_hash():
    import hashlib

    header, *updates = lines_of("gemini/session.jsonl")
    header["projectHash"] = hashlib.sha256(b"/workspace").hexdigest()
    assert parse_log("gemini", {"log": as_lines([header, *updates])}).cwd == "/workspace"


def test_pi_fork_is_not_charged_for_its_parent():
    header, *entries = lines_of("pi/session.jsonl")
    header |= {"parentSession": "/a.jsonl", "timestamp": "2027-01-02T17:10:29.000Z"}
    assert tokens(parse_log("pi", {"log": as_lines([header, *entries])}))[0] == 4500


def test_older_cline_task():
    edit = {"tool": "editedExistingFile", "path": "a.py", "content": "------- SEARCH\nx\n=======\ny\n+++++++ REPLACE"}
    said = [
        ("text", "Change x"),
        (
            "api_req_started",
            json.dumps({"request": "<task>", "tokensIn": 10, "tokensOut": 5, "cacheReads": 7, "cost": 0.5}),
        ),
        ("tool", json.dumps(edit)),
        ("api_req_started", json.dumps({"request": "[replace_in_file for 'a.py'] Result:\nSaved.", "tokensIn": 20})),
        ("completion_result", "Done.HAS_CHANGES"),
    ]
    messages = [
        {"ts": 1_760_000_000_000 + 1000 * n, "type": "say", "say": say, "text": text}
        for n, (say, text) in enumerate(said)
    ]
    transcript = parse_log("cline", {"ui_messages.json": json.dumps(messages).encode()})
    assert [step.text for step in transcript.steps] == ["Change x", "a.py", "Done."]
    (call,) = calls(transcript)
    assert (call.output, call.duration_s, call.edits[0].old, call.edits[0].new) == ("Saved.", 1, "x\n", "y\n")
    assert tokens(transcript)[:2] == (30, 7) and transcript.answered


def test_aider_edits_are_calls_with_times():
    transcript = parsed("aider/two-turns")
    assert [(call.text, call.edits[0].status) for call in calls(transcript)] == [
        ("calc.py", "modified"),
        ("sub/new.txt", "added"),
    ]
    assert calls(transcript)[0].ended_s <= transcript.steps[3].started_s
    assert transcript.answered and not transcript.notes


def test_aider_reply_may_hold_headings_and_quotes():
    chat = (
        "# aider chat started at 2025-07-15 11:38:37\n\n#### /add a.py  \n> Added a.py to the chat.  \n\n#### Explain  \n\n"
        "#### Heading\n> A quote\n\n> Tokens: 11k sent, 2.0k cache write, 1.0k cache hit, 338 received.\n"
        "Cost: $0.03 message, $0.25 session.  \n> The LLM did not conform to the edit format.  \n"
        "> # 1 SEARCH/REPLACE block failed to match!\n\nMore about it.  \n"
    )
    transcript = parse_log("aider", {"chat.md": chat.encode()})
    assert [(step.text, step.fault) for step in transcript.steps] == [
        ("Explain", None),
        ("#### Heading\n> A quote", None),
        ("", "failed"),
    ]
    assert tokens(transcript) == (8000, 1000, 2000, 338, None)
    assert transcript.requests[0].usage.cost_usd == 0.03
    assert "rounded" in transcript.notes[0]


def test_atif_totals_cover_requests_without_a_step_and_copied_context_is_free():
    metrics = {"prompt_tokens": 100, "cached_tokens": 40, "completion_tokens": 10}
    step = {"source": "agent", "message": [{"type": "text", "text": "Hi"}], "metrics": metrics}
    trajectory = {"agent": {"name": "other"}, "steps": [step | {"is_copied_context": True}, step]}
    assert tokens(parse_log("atif", {"log": json.dumps(trajectory).encode()})) == (60, 40, None, 10, None)
    trajectory["final_metrics"] = {
        "total_prompt_tokens": 250,
        "total_cached_tokens": 40,
        "total_completion_tokens": 15,
        "total_cost_usd": 2,
    }
    transcript = parse_log("atif", {"log": json.dumps(trajectory).encode()})
    assert tokens(transcript) == (210, 40, None, 15, None)
    assert (transcript.agent, priced(transcript.requests, None).cost_usd) == ("other", 2)
