"""Figures that every session gets, with no check set up."""

from pydantic import Field

from recorder.model.base import Model
from recorder.model.transcript import Usage


class CallBucket(Model):
    """The tool calls in one stretch of a conversation, or at one size of context."""

    label: str
    calls: int
    failed: int


class Measures(Model):
    first_action_s: float | None = None
    model_s: float | None = None
    tool_s: float | None = None
    steps: int = 0  # the agent's own: prompts and failed requests are not counted
    lines_changed: int | None = None
    lines_undone: int | None = None
    tool_calls: int = 0
    failed_calls: int = 0  # by the model's fault; a command that ran and exited with 1 is no failed call
    malformed_calls: int = 0
    unknown_tool_calls: int = 0
    repeated_calls: int = 0  # made again unchanged, with the same result and no file changed in between
    recovered_calls: int = 0  # failed calls that a like call made good in the same turn
    failures_by_position: list[CallBucket] = Field(default_factory=list)
    failures_by_context: list[CallBucket] = Field(default_factory=list)
    usage_by_turn: list[Usage] = Field(default_factory=list)  # the total so far, at the end of each turn but the last
    cut_off: bool = False  # the last reply stopped at the model's output limit
