"""Claude Code's session files, as steps. A response is a line for each of its blocks, and each repeats its usage."""

import math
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
    "api-request-shape", "api-request-blob", "attribution-snapshot", "content-replacement", "memory-mode",
    "derived-from", "relocated", "data-flow-records", "data-flow-incomplete", "history-suppression", "ended-by-model",
}  # fmt: skip
_INJECTED = re.compile(
    r"\s*(?:<(?:command-name|local-command-\w+|bash-\w+|system-reminder|task-notification|ide_\w+|user-prompt-submit-hook)>"
    r"|\[Request interrupted)"
)
_CONTEXT = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_COMMAND_PART = re.compile(r"<command-(?:name|args)>([^<]*)")
_EXIT_CODE = re.compile(r"\A(?:Error: )?Exit code (-?\d{1,9})")
_NOTIFIED_CALL = re.compile(r"<tool-use-id>([^<]*)")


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
        self.totals: dict[int, Record] = {}  # written at each exit, by the number of responses before it
        self.resumed_s: dict[int, float] = {}  # when the next response came, by the same number
        self.awaited: set[str] = set()  # calls that went on in the background, and whose end Claude Code waits for

    def read(self, line: Record) -> None:
        kind = string(line.get("type"))
        if kind in ("user", "assistant", "system", "attachment"):
            self._read_message(kind, line)
        elif kind == "cost-state":
            self.totals[len(self.responses)] = line
            self.awaited.clear()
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
            self._follow_background_work(conversation, line, record(line.get("message")).get("content"))
        elif line.get("subtype") == "api_error":
            _read_retry(conversation, record(line.get("error")), at_s)
        elif (attached := record(line.get("attachment"))).get("type") == "queued_command":  # it came mid-turn
            if attached.get("commandMode") == "prompt" and _is_persons(attached):
                conversation.prompt(_typed(attached.get("prompt")), at_s)
            self._follow_background_work(conversation, line, attached.get("prompt"))

    def _follow_background_work(self, conversation: Conversation, line: Record, content: object) -> None:
        """A command that the model itself sent to the background is not awaited: it may be a server."""
        detail = record(line.get("toolUseResult"))
        if conversation is not self.main:
            return
        if detail.get("isAsync") or (detail.get("backgroundTaskId") and detail.get("timedOutAfterMs")):
            self.awaited.update(string(block.get("tool_use_id")) for block in records(content))
        elif self.awaited:
            self.awaited.difference_update(_NOTIFIED_CALL.findall(content_text(content)))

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
            if "max_output_tokens" in (line.get("apiError"), line.get("error")):
                conversation.hit_output_limit()
            elif line.get("isApiErrorMessage"):
                conversation.error(content_text(message.get("content")), at_s, line.get("apiErrorStatus"))
            return
        key = string(message.get("id")) or string(line.get("uuid"))
        if key not in self.responses:
            if len(self.responses) in self.totals and conversation is self.main:
                self.resumed_s[len(self.responses)] = at_s or 0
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
            self._charge_totals()
        self.main.answered = self.main.answered and not self.awaited
        return self.main.finish(self.subagents.values())

    def _charge_totals(self) -> None:
        """What each exit adds to the running total, if that covers every request since the exit before."""
        since_s = -math.inf
        before: Record = {}
        for n, totals in self.totals.items():
            until_s = self.resumed_s.get(n, math.inf)
            requests = [each for each in self.transcript.requests if since_s <= (each.at_s or 0) < until_s]
            paid, covered = _spent(before if before.get("startTime") == totals.get("startTime") else {})
            cost, output = _spent(totals)
            said = sum((request.usage.output or 0) + (request.usage.reasoning or 0) for request in requests)
            if cost > paid and output - covered >= said and not totals.get("hasUnknownModelCost"):
                charge_total(requests, cost - paid)
            since_s, before = until_s, totals


def _read_user(conversation: Conversation, line: Record, at_s: float | None) -> None:
    content = record(line.get("message")).get("content")
    results = [block for block in records(content) if block.get("type") == "tool_result"]
    for result in results:
        if step := conversation.calls.get(string(result.get("tool_use_id"))):
            output, failed = content_text(result.get("content")), bool(result.get("is_error"))
            detail = record(line.get("toolUseResult"))
            # No error either: a command that still runs, and a status with a meaning of its own, such as grep's 1.
            untold = not failed and (detail.get("backgroundTaskId") or detail.get("returnCodeInterpretation"))
            exit_code = None if untold else exit_code_in(step, output, _EXIT_CODE, failed)
            end_call(step, output, at_s, failed=failed, exit_code=exit_code)
            if detail.get("type") == "update":
                overwrote(step, string(detail.get("originalFile")))
    injected = results or line.get("isMeta") or line.get("isCompactSummary")
    if not injected and (conversation.subagent or _is_persons(line)):
        conversation.prompt(_typed(content), at_s)
    conversation.answered = False  # a hook's objection or a notification sets the model to work too


def _is_persons(message: Record) -> bool:
    return record(message.get("origin")).get("kind") in (None, "human", "unclassified")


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


def _spent(totals: Record) -> tuple[float, int]:
    """Dollars and output tokens."""
    output = sum(count(record(model).get("outputTokens")) or 0 for model in record(totals.get("modelUsage")).values())
    return amount(totals.get("totalCostUSD")) or 0, output
