"""What an agent said and did, in terms that are the same for every CLI."""

from collections.abc import Iterable
from typing import Any, Literal

from pydantic import Field

from recorder.model.base import Model

StepKind = Literal["prompt", "text", "reasoning", "tool", "error"]
ToolKind = Literal["read", "edit", "shell", "search", "delegate", "other"]
Fault = Literal[
    "failed",  # the tool refused a well-formed call: no such file, no match for an edit
    "exit",  # a shell command ran and exited with a status other than 0
    "malformed",  # the arguments did not parse, or did not fit the tool's schema
    "unknown_tool",
    "denied",  # permission was refused
    "environment",  # the machine lacks something, such as ripgrep; not the model's fault
    "unfinished",  # the session ended during the call
]

# An agent's own log, as it wrote it: a name for each file or table dump, and its bytes.
NativeLog = dict[str, bytes]

TOKEN_KINDS = ("input", "cache_read", "cache_write", "output", "reasoning")


class Usage(Model):
    """Disjoint token counts: `input` leaves out cached tokens and `output` leaves out reasoning. None is unknown."""

    input: int | None = None
    cache_read: int | None = None
    cache_write: int | None = None
    output: int | None = None
    reasoning: int | None = None
    cost_usd: float | None = None
    cost_source: str | None = None  # "agent", or the price list and its version


def total_usage(parts: Iterable[Usage]) -> Usage:
    """The sum of what is known; a figure that no part reports stays unknown."""
    totals: dict[str, Any] = {}
    for part in parts:
        for name in (*TOKEN_KINDS, "cost_usd"):
            if (value := getattr(part, name)) is not None:
                totals[name] = totals.get(name, 0) + value
        if part.cost_source:
            totals["cost_source"] = part.cost_source
    return Usage(**totals)


class Request(Model):
    """One call to a model, counted once however often the log repeats it."""

    at_s: float | None = None
    model: str | None = None
    usage: Usage = Field(default_factory=Usage)
    cache_write_1h: int | None = None  # the part of usage.cache_write that is kept for an hour, at a higher price
    is_sum: bool = False  # it stands for several calls, so its size says nothing of their context


class FileSummary(Model):
    path: str
    status: Literal["added", "modified", "deleted"]
    added: int = 0
    removed: int = 0
    binary: bool = False


class DescribedEdit(Model):
    """An edit as a tool call describes it. Shown only where there are no snapshots to say what really changed."""

    path: str
    status: Literal["added", "modified", "deleted"] = "modified"
    old: str = ""
    new: str = ""


class Step(Model):
    n: int = 0
    turn: int = 0
    kind: StepKind
    text: str = ""  # the words; for a tool call, one line that says what it did: the command or the path
    tool: str | None = None  # the CLI's own name for it
    tool_kind: ToolKind | None = None
    arguments: dict[str, Any] | None = None
    output: str | None = None
    ok: bool | None = None
    fault: Fault | None = None
    exit_code: int | None = None
    http_status: int | None = None  # of an error step, where the provider answered
    started_s: float | None = None
    duration_s: float | None = None
    context_tokens: int | None = None  # size of the request that produced this step, cached tokens included
    subagent: str | None = None  # set on the steps of a sub-agent, to a name that tells it from the others
    edits: list[DescribedEdit] = Field(default_factory=list)
    files: list[FileSummary] = Field(default_factory=list)
    attribution: Literal["exact", "shared", "described", "person"] = "exact"

    @property
    def ended_s(self) -> float | None:
        return None if self.started_s is None else self.started_s + (self.duration_s or 0)


class Transcript(Model):
    """What a parser reads from a native log.

    Steps come in the order they began, sub-agents' steps among them. Times are Unix times here, and `n` and `turn`
    are unset: deriving a session numbers the steps and counts their times from its start.
    """

    steps: list[Step] = Field(default_factory=list)
    requests: list[Request] = Field(default_factory=list)
    native_id: str | None = None
    agent: str | None = None  # only where the format is not one CLI's own
    agent_version: str | None = None
    model: str | None = None
    cwd: str | None = None
    commit: str | None = None  # the git commit that the log says the work started from
    answered: bool = False  # the last turn ended with the agent's final answer
    cut_off: bool = False  # the last reply stopped at the model's output limit
    unknown_records: dict[str, int] = Field(default_factory=dict)
    notes: list[str] = Field(default_factory=list)
