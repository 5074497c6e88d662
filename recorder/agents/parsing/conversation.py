"""Builds a transcript as a parser walks through a log."""

import heapq
import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from recorder.agents.parsing.edits import described_edits
from recorder.agents.parsing.tools import fault_of, summary, tool_kind
from recorder.agents.parsing.usage import prompt_tokens
from recorder.agents.parsing.values import Record, content_text, count, record, string
from recorder.model.transcript import Fault, Request, Step, Transcript, Usage

_HTTP_STATUS = re.compile(
    r"""(?:^|status(?:[ _]?code)?|\bcode|error|http)["':=\s(\[]{0,5}([45]\d\d)\b(?![.:]\d)""", re.IGNORECASE
)


class Failure(NamedTuple):
    """A request to the model that failed."""

    text: str
    at_s: float | None
    http_status: object = None


class Conversation:
    """The steps of the main agent, or of one sub-agent. All conversations of a session share its transcript."""

    def __init__(self, transcript: Transcript, subagent: str | None = None) -> None:
        self.transcript = transcript
        self.subagent = subagent
        self.steps: list[Step] = []
        self.calls: dict[str, Step] = {}
        self.answered = False
        self.cut_off = False
        self.context_tokens: int | None = None  # given to the steps that follow

    def prompt(self, text: str, at_s: float | None) -> None:
        if text.strip():
            self.steps.append(Step(kind="prompt", text=text, started_s=at_s, subagent=self.subagent))
            self.answered = self.cut_off = False
            self.context_tokens = None

    def say(
        self, kind: Literal["text", "reasoning"], text: str, at_s: float | None, ended_s: float | None = None
    ) -> None:
        if text.strip():
            self.steps.append(
                Step(
                    kind=kind,
                    text=text,
                    started_s=at_s,
                    duration_s=_between(at_s, ended_s),
                    context_tokens=self.context_tokens,
                    subagent=self.subagent,
                )
            )

    def error(self, text: str, at_s: float | None, http_status: object = None) -> None:
        """A request to the model failed. Most CLIs give the status only within the message."""
        status = count(http_status)
        if status is None and (found := _HTTP_STATUS.search(text[:500])):
            status = int(found[1])
        self.steps.append(
            Step(kind="error", text=text, ok=False, http_status=status, started_s=at_s, subagent=self.subagent)
        )
        self.answered = False

    def hit_output_limit(self) -> None:
        """Some CLIs report it as an error, which would excuse the model for its own reply."""
        self.cut_off, self.answered = True, False

    def add_errors(self, failures: Iterable[Failure]) -> None:
        """Failed requests that are logged apart from the conversation, each put in its place by its time."""
        apart = Conversation(self.transcript, self.subagent)
        for failure in sorted(failures, key=lambda failure: failure.at_s or 0):
            apart.error(*failure)
        self.steps = _interleaved(self.steps, apart.steps)
        self.answered = self.answered and not (self.steps and self.steps[-1].kind == "error")

    def call(self, call_id: object, tool: str, arguments: Record, at_s: float | None) -> Step:
        """A tool call, which stays unfinished until its result is read."""
        kind = tool_kind(tool)
        edits = described_edits(arguments, self.transcript.cwd) if kind == "edit" else []
        step = Step(
            kind="tool",
            tool=tool,
            tool_kind=kind,
            text=summary(kind, arguments, self.transcript.cwd) or ", ".join(dict.fromkeys(e.path for e in edits)),
            arguments=arguments,
            fault="unfinished",
            started_s=at_s,
            context_tokens=self.context_tokens,
            subagent=self.subagent,
            edits=edits,
        )
        self.steps.append(step)
        self.calls[string(call_id)] = step
        self.answered = False
        return step

    def read_block(self, block: Record, at_s: float | None) -> None:
        """A block of a reply in the style of Anthropic's API, which several CLIs keep their logs in."""
        kind = block.get("type")
        if kind == "text":
            self.say("text", string(block.get("text")), at_s)
        elif kind == "thinking":
            self.say("reasoning", string(block.get("thinking")), at_s)
        elif kind in ("tool_use", "server_tool_use", "toolCall"):
            self.call(
                block.get("id"), string(block.get("name")), record(block.get("input", block.get("arguments"))), at_s
            )
        elif "tool_use_id" in block and (step := self.calls.get(string(block["tool_use_id"]))):
            end_call(step, content_text([block.get("content")]), at_s)  # the provider ran it
        elif kind not in ("redacted_thinking", "image"):
            self.unknown(kind)

    @property
    def awaits_result(self) -> bool:
        """The latest step is a call, so the model has yet to see its result."""
        return bool(self.steps) and self.steps[-1].kind == "tool"

    def name_model(self, model: str) -> None:
        if model and self.subagent is None:
            self.transcript.model = model

    def request(self, usage: Usage | None, model: str, at_s: float | None, produced: Iterable[Step] = ()) -> None:
        """Count one call to a model. `produced` are its steps that were read before its usage."""
        self.name_model(model)
        self.context_tokens = (usage and prompt_tokens(usage)) or None
        if usage is None:
            return
        self.transcript.requests.append(Request(at_s=at_s, model=model or None, usage=usage))
        for step in produced:
            if step.kind not in ("prompt", "error"):
                step.context_tokens = self.context_tokens

    def unknown(self, record_type: object) -> None:
        name = string(record_type)[:80] or "(no type)"
        self.transcript.unknown_records[name] = self.transcript.unknown_records.get(name, 0) + 1

    def finish(self, subagents: Iterable[Conversation] = ()) -> Transcript:
        """The transcript, with this as its main conversation."""
        self.transcript.steps = _interleaved(self.steps, *(subagent.steps for subagent in subagents))
        self.transcript.answered = self.answered
        self.transcript.cut_off = self.cut_off
        self.transcript.notes = list(dict.fromkeys(self.transcript.notes))
        return self.transcript


def end_call(
    step: Step,
    output: str,
    at_s: float | None,
    *,
    failed: bool = False,
    exit_code: int | None = None,
    fault: Fault | None = None,
) -> None:
    if fault is None and exit_code:
        fault = "exit"
    elif fault is None and failed:
        fault = fault_of(output)
    # Set together, which is several times as quick as assigning to each field of a pydantic model.
    step.__dict__.update(
        output=output,
        ok=None if fault == "unfinished" else fault is None,
        fault=fault,
        exit_code=exit_code,
        duration_s=_between(step.started_s, at_s),
        edits=[] if fault else step.edits,
    )


def overwrote(step: Step, old: str = "") -> None:
    """The file that this call wrote as a whole was there before."""
    for edit in step.edits:
        if edit.status == "added":
            edit.status, edit.old = "modified", old


def _interleaved(*conversations: list[Step]) -> list[Step]:
    """Merged rather than sorted: each keeps its own order even if the clock was set back."""
    return list(heapq.merge(*conversations, key=lambda step: step.started_s or 0))


def _between(started_s: float | None, ended_s: float | None) -> float | None:
    return None if started_s is None or ended_s is None else max(round(ended_s - started_s, 6), 0)
