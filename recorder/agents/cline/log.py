"""Cline's session files, as steps: a manifest, and a file of messages for the lead agent and for each other one."""

import re

from recorder.agents.cline.log_tasks import read_task
from recorder.agents.parsing.conversation import Conversation, Failure, end_call
from recorder.agents.parsing.json_text import json_document, json_lines, load_json
from recorder.agents.parsing.tools import exit_code_in
from recorder.agents.parsing.usage import disjoint_usage
from recorder.agents.parsing.values import (
    Record,
    content_text,
    first_string,
    joined,
    record,
    records,
    string,
    unix_time,
)
from recorder.model.transcript import NativeLog, Step, Transcript, Usage

_EXIT_CODE = re.compile(r"Command exited with code (-?\d{1,9})")
_DIAGNOSTICS = "cline.log"  # a line for each failed request, with the status that the messages lack
_INJECTED = ("[SYSTEM]", "<system-reminder>", "<mode_notice>")
_TEAM_UPDATE = "System-delivered teammate"  # wrapped as if it were typed
_OUTPUT_LIMIT = "Model reached the maximum output token limit"


def parse(log: NativeLog) -> Transcript:
    transcript = Transcript()
    main = Conversation(transcript)
    subagents: list[Conversation] = []
    documents = [json_document(data, transcript.notes) for name, data in log.items() if name != _DIAGNOSTICS]
    forked_s = 0.0
    for manifest in records(documents):
        if "session_id" in manifest and transcript.cwd is None:
            transcript.cwd = string(manifest.get("cwd")) or None
            main.name_model(joined(manifest.get("provider"), manifest.get("model")))
            forked_s = unix_time(record(record(manifest.get("metadata")).get("fork")).get("forkedAt")) or 0
    for document in documents:
        if isinstance(document, list):
            read_task(main, records(document))
        # What is left of the messages after a compaction is kept in a file of its own.
        elif "messages" in (document := record(document)) and "source_message_count" not in document:
            conversation, session_id = main, string(document.get("sessionId"))
            if document.get("agent", "lead") == "lead":
                transcript.native_id = session_id or None
                transcript.agent_version = string(record(document.get("origin")).get("version")) or None
            else:
                conversation = Conversation(transcript, f"{string(document.get('agent'))}-{len(subagents) + 1}")
                subagents.append(conversation)
            for message in records(document["messages"]):
                _read_message(conversation, message, forked_s)
    failures = [
        Failure(string(error.get("message")), unix_time(entry.get("time")), error.get("statusCode"))
        for entry in json_lines(log.get(_DIAGNOSTICS, b""), [])
        if (error := record(entry.get("err"))) and string(entry.get("msg")).endswith("provider error")
    ]
    explained = {failure.text for failure in failures}
    main.steps = [step for step in main.steps if step.kind != "error" or step.text not in explained]
    main.add_errors(failures)
    return main.finish(subagents)


def _read_message(conversation: Conversation, message: Record, forked_s: float) -> None:
    content, at_s = message.get("content"), unix_time(message.get("ts"))
    blocks = records(content) or [{"type": "text", "text": content}]
    metadata = record(message.get("metadata"))
    text = content_text([block for block in blocks if block.get("type") == "text"])
    if metadata.get("displayRole") == "error":
        if text.startswith(_OUTPUT_LIMIT):
            conversation.hit_output_limit()
        else:
            conversation.error(text, at_s)
        return
    if message.get("role") == "assistant":
        model = record(message.get("modelInfo"))
        # A fork starts with copies of its parent's messages, which were paid for there.
        usage = None if (at_s or 0) < forked_s else _usage(record(message.get("metrics")))
        conversation.request(usage, joined(model.get("provider"), model.get("id")), at_s)
        for block in blocks:
            conversation.read_block(block, at_s)
        conversation.answered = not conversation.awaits_result
        return
    conversation.answered = False
    for block in blocks:
        if step := conversation.calls.get(string(block.get("tool_use_id"))):
            _read_result(step, block, at_s)
            conversation.answered = step.tool == "submit_and_exit" and step.ok is True
    if "<user_input" in text:
        text = text.partition("<user_input")[2].partition(">")[2].rpartition("</user_input>")[0]
    elif metadata.get("userRunSpan") == 0 or text.startswith(_INJECTED):  # a reminder, or a hook's words
        return
    if not text.startswith(_TEAM_UPDATE):
        conversation.prompt(text, at_s)


def _read_result(step: Step, block: Record, at_s: float | None) -> None:
    """One call may read several files or run several commands, each with a result of its own."""
    content = block.get("content")
    parsed = load_json(content) if isinstance(content, str) else content
    results = records(parsed) or records([parsed])
    errors = [
        string(result.get("error")) for result in results if result.get("success") is False or result.get("error")
    ]
    outputs = [first_string(result, "result", "text") for result in results]
    output = "\n".join(filter(None, errors + outputs)) or (
        "" if any("success" in r for r in results) else string(content)
    )
    failed = bool(errors or block.get("is_error"))
    end_call(step, output, at_s, failed=failed, exit_code=exit_code_in(step, output, _EXIT_CODE, failed))


def _usage(metrics: Record) -> Usage | None:
    return disjoint_usage(
        input=metrics.get("inputTokens"),
        cache_read=metrics.get("cacheReadTokens"),
        cache_write=metrics.get("cacheWriteTokens"),
        output=metrics.get("outputTokens"),
        reasoning=metrics.get("reasoningTokenCount"),
        cost=metrics.get("cost"),
        input_has_cache=True,
    )
