"""What every kind of check offers."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

from pydantic_core import to_json

from recorder.model.score import Score
from recorder.model.task import Check
lazy from recorder.scoring.kit import Kit
lazy from recorder.scoring.work import Work

type OfCheck[T] = Callable[[Check, Work, Kit], T]


class Broke(Exception):
    """The check gave no verdict: it is wrong in itself, or it hung or crashed."""

    def __init__(self, reason: str, feedback: str = "") -> None:
        """If it proves to be the agent's fault, a correction says `feedback`, else the reason's first line."""
        super().__init__(reason)
        self.feedback = feedback or reason.partition("\n")[0]  # the rest is output, which the agent may not see


class CannotRun(Exception):
    """The check may be sound, but something that it needs is not here."""


@dataclass(frozen=True)
class Kind:
    score: OfCheck[Score]
    # A hash of all that the result depends on. Left out where scoring again is as quick as looking it up.
    inputs: OfCheck[str | None] | None = None
    calls_out: bool = False


def digest(*parts: object) -> str:
    return hashlib.sha256(to_json(parts, bytes_mode="hex")).hexdigest()[:32]
