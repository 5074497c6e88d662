"""What an agent is asked to do, and how the result is judged."""

import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from recorder.model.base import Model, WrittenByUser
from recorder.model.environment import Environment, Grading
from recorder.model.score import Score

CHECK_KINDS = (
    "run", "scope", "forbid", "require", "python", "judge", "max_seconds", "max_cost_usd", "max_steps", "max_lines",
    "verifier",
)  # fmt: skip


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it is empty. Fill it in")
    if "\0" in text:
        raise ValueError("it holds a NUL character, which no program can be given. Remove that")
    return text


Text = Annotated[str, AfterValidator(_not_blank)]


def as_it_reads(prompt: str) -> str:
    """Without what editors change unseen, which must not make it another prompt."""
    lines = unicodedata.normalize("NFC", prompt).replace("\N{NO-BREAK SPACE}", " ").splitlines()
    return "\n".join(line.rstrip() for line in lines)


def solution_scripts(turn: int) -> list[str]:
    """The names in solution/ of the script for a turn. The first that exists counts."""
    return [f"solve-{turn}.sh", *(["solve.sh"] if turn == 1 else [])]


class Region(WrittenByUser):
    """Lines of a starting file: from the first that matches `from` up to, but without, the next that matches `until`."""

    path: str
    start: str = Field(alias="from", serialization_alias="from")
    until: str | None = None


class Check(WrittenByUser):
    """Exactly one of CHECK_KINDS is set."""

    name: Text
    run: Text | None = None
    scope: list[str | Region] | None = None
    forbid: str | None = None
    require: str | None = None
    python: Text | None = None
    judge: Text | None = None
    max_seconds: float | None = Field(default=None, ge=0)
    max_cost_usd: float | None = Field(default=None, ge=0)
    max_steps: int | None = Field(default=None, ge=0)
    max_lines: int | None = Field(default=None, ge=0)
    verifier: Grading | None = None  # made by the loader for a Harbor or Terminal-Bench task

    paths: list[str] | None = None  # globs that narrow `forbid` and `require`
    required: bool = True
    correction: str | None = None
    timeout_sec: float = Field(default=120, gt=0, allow_inf_nan=False)
    after_turn: int | None = Field(default=None, ge=1)  # default: the last turn
    network: bool = False

    @model_validator(mode="after")
    def _has_one_kind(self) -> Self:
        kinds = [kind for kind in CHECK_KINDS if getattr(self, kind) is not None]
        if not kinds:
            raise ValueError(
                f"the check {self.name!r} has nothing to check. Give it one of: {', '.join(CHECK_KINDS[:-1])}"
            )
        if len(kinds) > 1:
            raise ValueError(f"the check {self.name!r} has {' and '.join(kinds)}. Make each a check of its own")
        if self.paths is not None and kinds[0] not in ("forbid", "require"):
            raise ValueError(f"the check {self.name!r} has 'paths', which only narrows forbid and require. Remove it")
        return self

    @property
    def kind(self) -> str:
        return next(kind for kind in CHECK_KINDS if getattr(self, kind) is not None)


class Start(Model):
    """Where the starting files come from: a folder, a commit of a repository, or neither."""

    folder: Path | None = None
    git: str | None = None
    commit: str | None = None
    setup: str | None = None
    hide: list[Path] = Field(default_factory=list)  # other places on this machine that hold the answer
    in_place: bool = False  # the user's own folder: its copy is mounted at the folder's own path


class Task(Model):
    """Dump it with by_alias=True, so that a region keeps its `from`."""

    name: str
    prompts: list[str]  # the instruction, then the follow-up turns
    checks: list[Check] = Field(default_factory=list)
    start: Start = Field(default_factory=Start)
    folder: Path | None = None  # holds tests/, solution/ and scripts/
    timeout_sec: float = 600  # for each turn
    max_corrections: int = 0
    max_steps: int | None = None
    description: str = ""
    tags: list[str] = Field(default_factory=list)
    held_out: bool = False
    ranked: bool = True
    builtin: bool = False
    environment: Environment | None = None  # with one, the task runs in a container

    def ends_with(self, scores: Mapping[str, Score]) -> bool:
        """Whether a step has fallen short of its minimum reward, so that the later ones are not tried."""
        gates = (check.name for check in self.checks if check.verifier and check.verifier.at_least is not None)
        return any(name in scores and not scores[name].passed for name in gates)

    def timeout_of(self, task_turn: int) -> float:
        return (self.environment and self.environment.stages[task_turn - 1].timeout_sec) or self.timeout_sec
