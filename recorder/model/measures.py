"""Figures that every session gets, with no check set up."""

from pydantic import Field

from recorder.model.base import Model


class CallBucket(Model):
    """The tool calls in one stretch of a conversation, or at one size of context."""

    label: str
    calls: int
    failed: int


class Measures(Model):
    first_action_s: float | None = None
    model_s: float | None = None
    tool_s: float | None = None
    steps: int = 0
    lines_changed: int | None = None
    lines_undone: int | None = None
    tool_calls: int = 0
    failed_calls: int = 0
    malformed_calls: int = 0
    unknown_tool_calls: int = 0
    repeated_calls: int = 0
    recovered_calls: int = 0
    failures_by_position: list[CallBucket] = Field(default_factory=list)
    failures_by_context: list[CallBucket] = Field(default_factory=list)
