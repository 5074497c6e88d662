"""What an agent is asked to do, and how the result is judged."""

from pathlib import Path

from pydantic import Field

from recorder.model.base import Model, WrittenByUser

CHECK_KINDS = (
    "run", "scope", "forbid", "require", "python", "judge", "max_seconds", "max_cost_usd", "max_steps", "max_lines",
)  # fmt: skip


class Region(WrittenByUser):
    """Lines of a starting file: from the first that matches `from` up to, but without, the next that matches `until`."""

    path: str
    start: str = Field(alias="from", serialization_alias="from")
    until: str | None = None


class Check(WrittenByUser):
    """Exactly one of CHECK_KINDS is set."""

    name: str
    run: str | None = None
    scope: list[str | Region] | None = None
    forbid: str | None = None
    require: str | None = None
    python: str | None = None
    judge: str | None = None
    max_seconds: float | None = None
    max_cost_usd: float | None = None
    max_steps: int | None = None
    max_lines: int | None = None

    paths: list[str] | None = None  # globs that narrow `forbid` and `require`
    required: bool = True
    correction: str | None = None
    timeout_sec: float = Field(default=120, gt=0)
    after_turn: int | None = Field(default=None, ge=1)  # default: the last turn
    network: bool = False

    @property
    def kind(self) -> str:
        return next(kind for kind in CHECK_KINDS if getattr(self, kind) is not None)


class Start(Model):
    """Where the starting files come from: a folder, a commit of a repository, or neither."""

    folder: Path | None = None
    git: str | None = None
    commit: str | None = None
    setup: str | None = None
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
    tags: list[str] = Field(default_factory=list)
    held_out: bool = False
    ranked: bool = True
    builtin: bool = False
