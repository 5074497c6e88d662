"""Verdicts: from checks, and from people."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from recorder.model.base import Model

Outcome = Literal["passed", "failed", "error"]
ErrorCause = Literal["auth", "rate_limit", "provider", "launch", "check_error", "interrupted"]
FailureCause = Literal["checks", "timeout", "loop", "permission", "limit", "agent_crash"]
Cause = ErrorCause | FailureCause


class FlaggedLine(Model):
    """A changed line that a check objects to."""

    path: str
    side: Literal["added", "removed"]
    line: int  # in the final file if added, in the starting file if removed; 0 for a file with no lines
    text: str = ""


class Score(Model):
    value: float | None = None  # 0..1, or None if the check broke or could not run
    reason: str = ""
    kind: str = "run"
    required: bool = True
    feedback: str | None = None  # what a correction may tell the agent
    flagged: list[FlaggedLine] = Field(default_factory=list)
    flagged_total: int = 0  # `flagged` holds only the first of very many
    labelled_by: str | None = None  # the model, where one gave the verdict
    prompt: str | None = None  # what that model was asked; kept only in the history of scores
    skipped: bool = False  # it could not be run here, which says nothing against the check
    added: bool = False  # by `rescore --check`; no part of the task
    in_place: bool = False  # it needed what the agent had left running, so no rescore can repeat it
    over_redacted: bool = False  # taken on files from which secrets were removed

    @property
    def passed(self) -> bool:
        return self.value is not None and self.value >= 1


class Rating(Model):
    """A person's verdict on one session, or their blind vote between two."""

    id: str
    session_id: str
    rater: str
    rated_at: datetime
    verdict: Literal["good", "bad", "better", "tie"]  # the last two set `session_id` against `other_id`
    other_id: str | None = None
    note: str = ""
