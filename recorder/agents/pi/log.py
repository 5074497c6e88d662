"""pi's session files, as steps."""

import re

from recorder.agents.parsing.conversation import Conversation, end_call
from recorder.agents.parsing.json_text import json_lines
from recorder.agents.parsing.tools import exit_code_in
from recorder.agents.parsing.usage import disjoint_usage
from recorder.agents.parsing.values import Record, content_text, joined, record, records, string, unix_time
from recorder.model.transcript import NativeLog, Transcript, Usage

_WITHOUT_STEPS = {
    "model_change", "thinking_level_change", "compaction", "branch_summary", "custom", "custom_message", "label",
    "session_info",
}  # fmt: skip
_EXIT_CODE = re.compile(r"Command exited with code (-?\d{1,9})\s*\Z")
_SKILL = re.compile(r'\A<skill name="([^"]+)" location="[^"]+">\n.*?\n</skill>\s*', re.DOTALL)


def parse(log: NativeLog) -> Transcript:
    transcript = Transcript()
    conversation = Conversation(transcript)
    forked_s = 0.0
    for data in log.values():
        for entry in json_lines(data, transcript.notes):
            kind, at_s = string(entry.get("type")), unix_time(entry.get("timestamp"))
            if kind == "session":
                transcript.native_id = string(entry.get("id")) or None
                transcript.cwd = string(entry.get("cwd")) or None
                forked_s = (at_s or 0) if entry.get("parentSession") or entry.get("branchedFrom") else 0
            elif kind == "message":
                # A fork starts with copies of its parent's entries, which were paid for there.
                _read_message(conversation, record(entry.get("message")), at_s, inherited=(at_s or 0) < forked_s)
            elif kind not in _WITHOUT_STEPS:
                conversation.unknown(kind)
    return conversation.finish()


def _read_message(conversation: Conversation, message: Record, at_s: float | None, inherited: bool) -> None:
    role, content = message.get("role"), message.get("content")
    if role == "user":
        conversation.prompt(_SKILL.sub(r"/skill:\1 ", _without_attachments(content_text(content))), at_s)
    elif role == "assistant":
        model = joined(message.get("provider"), message.get("model"))
        conversation.request(None if inherited else _usage(record(message.get("usage"))), model, at_s)
        for block in records(content):
            conversation.read_block(block, at_s)
        stop_reason = message.get("stopReason")
        conversation.answered = stop_reason == "stop" and not conversation.awaits_result
        conversation.cut_off = stop_reason == "length"
        if stop_reason == "error":
            conversation.error(string(message.get("errorMessage")), at_s)
    elif role == "toolResult" and (step := conversation.calls.get(string(message.get("toolCallId")))):
        output, failed = content_text(content), bool(message.get("isError"))
        if failed and output.endswith("Command aborted"):
            end_call(step, output, at_s, fault="unfinished")
        else:
            end_call(step, output, at_s, failed=failed, exit_code=exit_code_in(step, output, _EXIT_CODE, failed))


def _without_attachments(text: str) -> str:
    """pi joins the content of each `@file` of its command line to the prompt."""
    before, opened, rest = text.partition('<file name="/')
    _, closed, after = rest.rpartition("</file>")
    return ((before + after).strip() or text) if opened and closed else text


def _usage(usage: Record) -> Usage | None:
    return disjoint_usage(
        input=usage.get("input"),
        cache_read=usage.get("cacheRead"),
        cache_write=usage.get("cacheWrite"),
        output=usage.get("output"),
        cost=record(usage.get("cost")).get("total"),
    )
