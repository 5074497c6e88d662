"""What every kind of check offers."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pydantic_core import to_json

from recorder.model.score import Score
from recorder.model.task import Check

if TYPE_CHECKING:
    from recorder.scoring.kit import Kit
    from recorder.scoring.work import Work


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
    score: Callable[[Check, Work, Kit], Score]
    # A hash of all that the result depends on. Left out where scoring again is as quick as looking it up.
    inputs: Callable[[Check, Work, Kit], str | None] | None = None
    calls_out: bool = False


def digest(*parts: object) -> str:
    return hashlib.sha256(to_json(parts, bytes_mode="hex")).hexdigest()[:32]
