"""Claude Code's session files, as steps. A response is a line for each of its blocks, and each repeats its usage."""

import re
from typing import NamedTuple

from recorder.agents.parsing.conversation import Conversation, end_call, overwrote
from recorder.agents.parsing.json_text import json_lines
from recorder.agents.parsing.tools import exit_code_in
from recorder.agents.parsing.usage import charge_total, disjoint_usage
from recorder.agents.parsing.values import (
    Record,
    amount,
    content_text,
    count,
    first_string,
    record,
    records,
    string,
    unix_time,
)
from recorder.model.transcript import NativeLog, Request, Transcript, Usage

_WITHOUT_STEPS = {
    "summary", "progress", "queue-operation", "file-history-snapshot", "file-history-delta", "last-prompt", "mode",
    "permission-mode", "tag", "custom-title", "ai-title", "agent-name", "agent-color", "agent-setting", "pr-link",
    "worktree-state", "atis-latch", "tools-used", "call-started", "api-request", "api-request-route",
    "api-request-shape", "api-request-blob",
}  # fmt: skip
_INJECTED = re.compile(
    r"\s*(?:<(?:command-name|local-command-\w+|bash-\w+|system-reminder|task-notification|ide_\w+|user-prompt-submit-hook)>"
    r"|\[Request interrupted by user)"
)
_CONTEXT = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_COMMAND_PART = re.compile(r"<command-(?:name|args)>([^<]*)")
_EXIT_CODE = re.compile(r"\A(?:Error: )?Exit code (-?\d{1,9})")


class _Response(NamedTuple):
    """The latest line of a response: only that has its final count of output tokens."""

    line: Record
    at_s: float | None


def parse(log: NativeLog) -> Transcript:
    reader = _Reader()
    # The main file first: a sub-agent's may begin with copies of its lines.
    for data in sorted(log.values(), key=is_subagent_file):
        for line in json_lines(data, reader.transcript.notes):
            reader.read(line)
    return reader.finish()


def is_subagent_file(data: bytes) -> bool:
    found = re.search(rb'"isSidechain": ?(true|false)', data)
    return found is not None and found[1] == b"true"


class _Reader:
    def __init__(self) -> None:
        self.transcript = Transcript()
        self.main = Conversation(self.transcript)
        self.subagents: dict[str, Conversation] = {}
        self.owners: dict[str, Conversation] = {}  # by the UUID of each line read
        self.responses: dict[str, _Response] = {}
        self.totals: Record = {}

    def read(self, line: Record) -> None:
        kind = string(line.get("type"))
        if kind in ("user", "assistant", "system", "attachment"):
            self._read_message(kind, line)
        elif kind == "cost-state":
            self.totals = line
        elif kind not in _WITHOUT_STEPS:
            self.main.unknown(kind)

    def _read_message(self, kind: str, line: Record) -> None:
        uuid = string(line.get("uuid"))
        if uuid and uuid in self.owners:
            return
        conversation = self.owners[uuid] = self._conversation(line)
        at_s = unix_time(line.get("timestamp"))
        if kind == "assistant":
            self._read_response(conversation, line, at_s)
        elif kind == "user":
            self._describe_session(conversation, line)
            _read_user(conversation, line, at_s)
        elif line.get("subtype") == "api_error":
            _read_retry(conversation, record(line.get("error")), at_s)
        elif (attached := record(line.get("attachment"))).get("commandMode") == "prompt":  # typed while it worked
            conversation.prompt(_typed(attached.get("prompt")), at_s)

    def _conversation(self, line: Record) -> Conversation:
        if not line.get("isSidechain"):
            return self.main
        name = string(line.get("agentId"))
        if not name:  # early versions: only the chain of parents tells sub-agents apart
            owner = self.owners.get(string(line.get("parentUuid")), self.main)
            if owner is not self.main:
                return owner
            name = string(line.get("uuid"))[:8]
        if name not in self.subagents:
            self.subagents[name] = Conversation(self.transcript, f"agent-{name}")
        return self.subagents[name]

    def _describe_session(self, conversation: Conversation, line: Record) -> None:
        transcript = self.transcript
        if transcript.cwd is None:
            transcript.cwd = string(line.get("cwd")) or None
            transcript.agent_version = string(line.get("version")) or None
        session_id = string(line.get("sessionId"))
        if session_id and session_id != transcript.native_id and conversation is self.main:
            transcript.native_id = session_id

    def _read_response(self, conversation: Conversation, line: Record, at_s: float | None) -> None:
        message = record(line.get("message"))
        if message.get("model") == "<synthetic>":
            if line.get("isApiErrorMessage"):
                conversation.error(content_text(message.get("content")), at_s, line.get("apiErrorStatus"))
            return
        key = string(message.get("id")) or string(line.get("uuid"))
        if key not in self.responses:
            tokens = record(message.get("usage"))
            conversation.context_tokens = sum(count(tokens.get(name)) or 0 for name in _CONTEXT) or None
        self.responses[key] = _Response(line, at_s)
        stop_reason = message.get("stop_reason")
        for block in records(message.get("content")):
            conversation.read_block(block, at_s)
            # Older versions wrote each block before they knew why the response would stop.
            conversation.answered = block.get("type") == "text" and stop_reason in (None, "end_turn", "stop_sequence")
        conversation.cut_off = stop_reason == "max_tokens"

    def finish(self) -> Transcript:
        transcript = self.transcript
        inherited = False
        for line, at_s in self.responses.values():
            model = string(record(line.get("message")).get("model")) or None
            if model and not line.get("isSidechain"):
                transcript.model = model
            # A fork starts with copies of its parent's lines, which were paid for there.
            made_in = first_string(line, "requestSessionId", "sessionId")
            if "forkedFrom" in line or (made_in and transcript.native_id not in (None, made_in)):
                inherited = True
            elif usage := _usage(line):
                lasting = record(record(line["message"]["usage"]).get("cache_creation")).get(
                    "ephemeral_1h_input_tokens"
                )
                transcript.requests.append(Request(at_s=at_s, model=model, usage=usage, cache_write_1h=count(lasting)))
        if not inherited:
            _apply_total_cost(transcript.requests, self.totals)
        return self.main.finish(self.subagents.values())


def _read_user(conversation: Conversation, line: Record, at_s: float | None) -> None:
    content = record(line.get("message")).get("content")
    results = [block for block in records(content) if block.get("type") == "tool_result"]
    for result in results:
        if step := conversation.calls.get(string(result.get("tool_use_id"))):
            output, failed = content_text(result.get("content")), bool(result.get("is_error"))
            exit_code = exit_code_in(step, output, _EXIT_CODE, failed)
            end_call(step, output, at_s, failed=failed, exit_code=exit_code)
            if (detail := record(line.get("toolUseResult"))).get("type") == "update":
                overwrote(step, string(detail.get("originalFile")))
    if not (results or line.get("isMeta") or line.get("isCompactSummary")):
        conversation.prompt(_typed(content), at_s)


def _typed(content: object) -> str:
    """What the person wrote, without what Claude Code or an editor added."""
    texts = [content] if isinstance(content, str) else [string(block.get("text")) for block in records(content)]
    return "\n".join(
        " ".join(_COMMAND_PART.findall(text)).strip() if text.startswith("<command-message>") else text
        for text in texts
        if text and not _INJECTED.match(text)
    )


def _read_retry(conversation: Conversation, error: Record, at_s: float | None) -> None:
    innermost = error
    while inner := record(innermost.get("error")):
        innermost = inner
    message = first_string(innermost, "formatted", "message") or "The request to the model failed."
    conversation.error(message, at_s, error.get("status"))


def _usage(line: Record) -> Usage | None:
    usage = record(record(line.get("message")).get("usage"))
    return disjoint_usage(
        input=usage.get("input_tokens"),
        cache_read=usage.get("cache_read_input_tokens"),
        cache_write=usage.get("cache_creation_input_tokens"),
        output=usage.get("output_tokens"),
        reasoning=record(usage.get("output_tokens_details")).get("thinking_tokens"),
        cost=line.get("costUSD"),
        output_has_reasoning=True,
    )


def _apply_total_cost(requests: list[Request], totals: Record) -> None:
    """Claude Code writes a running total as it exits. It counts only if it covers every request that we read."""
    cost = amount(totals.get("totalCostUSD"))
    covered = sum(count(record(model).get("outputTokens")) or 0 for model in record(totals.get("modelUsage")).values())
    said = sum((request.usage.output or 0) + (request.usage.reasoning or 0) for request in requests)
    if cost and requests and covered >= said and not totals.get("hasUnknownModelCost"):
        charge_total(requests, cost)
