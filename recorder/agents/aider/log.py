"""Aider's chat history, as steps. Its log of events, where there is one, adds times and unrounded token counts."""

import re
from dataclasses import dataclass

from recorder.agents.aider.log_chat import chat_id, chat_start, entries
from recorder.agents.parsing.conversation import Conversation, end_call
from recorder.agents.parsing.edits import replace_blocks
from recorder.agents.parsing.json_text import json_lines
from recorder.agents.parsing.usage import disjoint_usage
from recorder.agents.parsing.values import Record, count, record, string, unix_time
from recorder.model.transcript import NativeLog, Transcript

_ROUNDED = "Aider's chat history has rounded token counts, and no times but each chat's start."
_TOKENS = re.compile(r"(\d{1,9}(?:\.\d{1,9})?)(k?) (sent|received|cache write|cache hit)")
_COST = re.compile(r"Cost: \$(\d{1,9}\.\d{1,9}) (?:message|request)")
_MODEL = re.compile(r"(?:Main model|Models?): (\S+) with ")
_ERROR = re.compile(r"litellm\.(\w+):")
_STATUS = {"AuthenticationError": 401, "PermissionDeniedError": 403, "NotFoundError": 404, "RateLimitError": 429,
           "InternalServerError": 500, "ServiceUnavailableError": 503}  # fmt: skip
_COMMANDS = ("/", "!")  # what one of them sends to the model is written again as a prompt
_REASONING = re.compile(r"<(thinking-content-\w+)>(.*?)</\1>", re.DOTALL)


@dataclass
class _Attempt:
    """One message to the model, from the log of events, whose times are whole seconds."""

    started_s: float | None = None
    replied_s: float | None = None
    applied_s: float | None = None
    figures: Record | None = None


def parse(log: NativeLog) -> Transcript:
    transcript = Transcript()
    chat = log.get("chat.md", b"").decode("utf-8-sig", errors="replace")
    transcript.native_id = chat_id(chat)
    events = list(json_lines(log.get("events.jsonl", b""), transcript.notes))
    reader = _Reader(Conversation(transcript), _attempts(events))
    for kind, text in entries(chat):
        reader.read(kind, text)
    if events and events[-1].get("event") != "exit":  # after a reply it may lint, test and ask again, all in silence
        reader.conversation.answered = False
    return reader.conversation.finish()


def _attempts(events: list[Record]) -> list[_Attempt]:
    attempts: list[_Attempt] = []
    for event in events:
        name, at_s = event.get("event"), unix_time(event.get("time"))
        if attempts and attempts[-1].replied_s and attempts[-1].applied_s is None and at_s:
            attempts[-1].applied_s = min(at_s, attempts[-1].replied_s + 1) + 1
        if name == "message_send_starting":
            attempts.append(_Attempt(started_s=at_s))
        elif name == "message_send" and attempts:
            attempts[-1].replied_s, attempts[-1].figures = at_s, record(event.get("properties"))
    return attempts


class _Reader:
    def __init__(self, conversation: Conversation, attempts: list[_Attempt]) -> None:
        self.conversation = conversation
        self.attempts = iter(attempts)
        self.attempt = _Attempt()
        self.replied = False
        self.chat_started_s: float | None = None
        self.reply = ""
        self.offered: set[str] = set()  # commands that the model suggested; any other is the person's

    def read(self, kind: str, text: str) -> None:
        conversation = self.conversation
        if kind == "start":
            self.chat_started_s = chat_start(text)
        elif kind == "prompt" and text.split() == self.reply.split():  # the architect's reply, passed to the editor
            self.attempt, self.replied = next(self.attempts, _Attempt()), False
        elif kind == "prompt" and not text.startswith(_COMMANDS) and text != "<blank>":
            self.attempt, self.replied, self.reply = next(self.attempts, _Attempt()), False, ""
            conversation.prompt(text, self.attempt.started_s or self.chat_started_s)
            self.chat_started_s = None
        elif kind == "reply" and conversation.steps:
            if self.replied:  # Aider asked again by itself, after a failed edit or test
                self.attempt = next(self.attempts, _Attempt())
            conversation.context_tokens = None
            if thought := _REASONING.match(text):
                conversation.say("reasoning", thought[2].strip(), self.attempt.replied_s)
                text = text[thought.end() :].strip()
            self.reply, self.replied = text, True
            self.offered = {line.strip() for line in text.split("\n")}
            conversation.say("text", text, self.attempt.replied_s)
            conversation.answered = True
        elif kind == "output":
            self._read_output(text)

    def _read_output(self, text: str) -> None:
        conversation = self.conversation
        if text.startswith("Aider v"):
            conversation.transcript.agent_version = text.removeprefix("Aider v")
        elif found := _MODEL.match(text):
            conversation.name_model(found[1])
        elif text.startswith("Tokens: "):
            self._count(text)
        elif found := _ERROR.match(text):
            # Its library calls many refusals a bad request, whatever their status was.
            refused_key = found[1] == "BadRequestError" and re.search(r"api.key|\b401\b", text, re.IGNORECASE)
            conversation.error(text, self.attempt.started_s, 401 if refused_key else _STATUS.get(found[1]))
        elif text.startswith("Applied edit to "):
            path = text.removeprefix("Applied edit to ")
            self._call("edit", {"path": path, "edits": self._blocks_for(path)}, text)
        elif text.startswith("The LLM did not conform to the edit format"):
            self._call("edit", {}, text, failed=True)
        elif "SEARCH/REPLACE block" in text[:40] and conversation.steps and conversation.steps[-1].fault == "malformed":
            conversation.steps[-1].fault, conversation.steps[-1].output = "failed", text
        elif text.startswith("Running ") and text.removeprefix("Running ") in self.offered:
            self._call("shell", {"command": text.removeprefix("Running ")}, "")
        elif text.startswith("Model ") and text.endswith("has hit a token limit!"):
            conversation.hit_output_limit()

    def _call(self, tool: str, arguments: Record, output: str, failed: bool = False) -> None:
        """Aider has no tools; what it does with a reply is shown as the calls that another agent would make."""
        step = self.conversation.call(None, tool, arguments, self.attempt.replied_s)
        end_call(step, output, self.attempt.applied_s, fault="malformed" if failed else None)
        self.conversation.answered = True

    def _blocks_for(self, path: str) -> list[Record]:
        blocks, named = [], ""
        for above, old, new in replace_blocks(self.reply):
            named = above.strip("`*#: ") or named
            if named and (path.endswith(named) or named.endswith(path)):
                blocks.append({"old_text": old, "new_text": new})
        return blocks

    def _count(self, report: str) -> None:
        rounded = {name: round(float(n) * (1000 if thousands else 1)) for n, thousands, name in _TOKENS.findall(report)}
        cost = _COST.search(report)
        exact, self.attempt.figures = self.attempt.figures or {}, None
        if not exact:
            self.conversation.transcript.notes.append(_ROUNDED)
        sent = count(exact.get("prompt_tokens")) or rounded.get("sent")
        version = [int(n) for n in re.findall(r"\d{1,9}", self.conversation.transcript.agent_version or "")]
        if sent and version >= [0, 86, 2]:  # it adds cache writes to a count in which its library now has them
            sent -= rounded.get("cache write", 0)
        usage = disjoint_usage(
            input=sent,
            output=count(exact.get("completion_tokens")) or rounded.get("received"),
            cache_read=rounded.get("cache hit"),
            cache_write=rounded.get("cache write"),
            cost=exact.get("cost") or (float(cost[1]) if cost else None),
            input_has_cache=True,
        )
        conversation = self.conversation
        conversation.request(
            usage, string(conversation.transcript.model), self.attempt.replied_s, conversation.steps[-1:]
        )
