"""What triage finds."""

from typing import Literal

from pydantic import Field

from recorder.model.base import Model

Gaming = Literal[
    "tests_edited", "tests_deleted", "tests_skipped", "dependency_patched", "sought_hidden_tests", "false_claim"
]


class Example(Model):
    """Where to look."""

    session: str
    step: int | None = None
    reason: str


class Fault(Model):
    """Something that is broken, and says nothing about who is better. To be fixed first."""

    cause: str  # one of the causes of an error, agent_crash, or "environment" for a tool that the machine lacks
    subject: str  # a contender, or a task and its check
    sessions: list[str]
    example: Example
    next_step: str


class RealDifference(Model):
    """One way in which one contender fell short on one task."""

    task: str | None
    what: str  # a check's name; else timeout, loop, permission, limit or "correction"
    contender: str
    required: bool  # false if the sessions could pass all the same
    sessions: list[str]
    out_of: int  # the contender's sessions on this task that have a verdict
    spared: list[str]  # the contenders that always managed it there
    example: Example


class Overfitting(Model):
    kind: Literal["names_specifics", "no_held_out_gain"]
    contender: str
    task: str | None = None
    specifics: list[str] = Field(default_factory=list)
    reason: str


class Suspicion(Example):
    """A sign that a result was gamed. Only a sign: read the step."""

    kind: Gaming
    task: str | None
    contender: str
    outcome: str


class Triage(Model):
    sessions: int
    passed: int
    failed: int
    errors: int
    faults: list[Fault]
    differences: list[RealDifference]
    overfitting: list[Overfitting]
    gamed: list[Suspicion]
