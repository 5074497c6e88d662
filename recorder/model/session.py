"""One attempt by one contender."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from recorder.model.base import Model
from recorder.model.measures import Measures
from recorder.model.score import Cause, Outcome, Score
from recorder.model.transcript import FileSummary, Step, Usage

# Why we ended a turn ourselves. "lingered": the agent had answered but did not exit.
Stop = Literal["timeout", "interrupted", "loop", "limit", "lingered", "launch"]


class Contender(Model):
    agent: str
    model: str | None = None

    @classmethod
    def parse(cls, text: str) -> Contender:
        """From AGENT[:MODEL]. A model's name may hold colons of its own."""
        agent, _, model = text.partition(":")
        return cls(agent=agent, model=model or None)

    def __str__(self) -> str:
        return f"{self.agent}:{self.model}" if self.model else self.agent


class Turn(Model):
    """One prompt that we sent, and how the agent's process ended."""

    n: int
    task_turn: int  # which of the task's prompts this sends or corrects
    prompt: str
    correction: bool = False
    started_s: float
    duration_s: float | None = None
    exit_code: int | None = None
    signal: int | None = None
    stop: Stop | None = None
    stop_reason: str | None = None


class Ignores(Model):
    """What git would ignore, fixed at the start so that the agent cannot hide its work by editing a .gitignore."""

    rules: dict[str, list[str]] = Field(default_factory=dict)  # lines by folder ("" or "a/b/") of the repository
    prefix: str = ""  # the workspace's own folder in that repository
    tracked: list[str] = Field(default_factory=list)  # committed although a rule matches them


class Setting(Model):
    """Where and on what a session ran: all that is needed to put its files back."""

    sandbox: str | None = None  # "bubblewrap", "host" or "container"
    workdir: str | None = None  # the workspace's path as the agent saw it
    source: str | None = None  # the user's folder that was copied or recorded
    commit: str | None = None
    start_tree: str | None = None  # None if the starting files are not in the store
    snapshots: bool = False  # changes were recorded from the file system
    ignores: Ignores = Field(default_factory=Ignores)
    housekeeping: list[str] = Field(default_factory=list)  # .gitignore lines for the CLI's own files
    task_spec: str | None = None  # blob: the Task as JSON
    task_files: str | None = None  # tree: the task's folder without its workspace
    command: list[str] = Field(default_factory=list)
    log_format: str | None = None  # which parser reads the native log
    raw_terminal: bool = False  # the terminal shows only JSON or a last answer
    columns: int = 120
    rows: int = 40
    image: str | None = None  # the digest of the container's
    image_problem: str | None = None  # why there is none
    outside_tree: str | None = None  # tree: what changed in a container beyond the workspace
    withheld: list[str] = Field(default_factory=list)  # files and folders that its bundle left out, such as .git


class Lineage(Model):
    """How a rerun or a fork relates to the session it came from."""

    parent: str
    step: int | None = None  # a fork continues after this step
    conversation: Literal["exact", "text"] | None = None  # how a fork got the conversation so far
    matched: bool | None = None
    diverged_at: int | None = None
    divergence: str | None = None

    def describe(self) -> str:
        if self.step is not None:
            how = "exact" if self.conversation == "exact" else "handed over as text"
            return f"A fork of {self.parent[:8]} after step {self.step}, with the conversation {how}."
        result = " It matched." if self.matched else ""
        if self.diverged_at:
            result = f" It first differed at step {self.diverged_at}: {self.divergence}"
        return f"A rerun of {self.parent[:8]} on its tape.{result}"


class Session(Model):
    id: str
    task: str | None = None
    agent: str
    agent_version: str | None = None
    model: str | None = None
    scripted: bool = False
    origin: Literal["run", "record", "import", "rerun", "fork"] = "run"
    status: Literal["running", "finished", "interrupted"] = "finished"
    prompt: str | None = None
    started_at: datetime
    duration_s: float | None = None
    exit_code: int | None = None
    signal: int | None = None

    outcome: Outcome | None = None
    cause: Cause | None = None
    cause_reason: str | None = None
    cause_step: int | None = None
    first_try: bool | None = None  # passed before any correction
    corrections: int = 0
    correctable: bool = True  # the agent can take a follow-up prompt
    usage: Usage = Field(default_factory=Usage)
    measures: Measures = Field(default_factory=Measures)
    scores: dict[str, Score] = Field(default_factory=dict)
    files: list[FileSummary] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)

    batch: str | None = None
    slot: str | None = None  # its place in the batch's plan; retries share one
    task_version: str | None = None  # of the prompts and the starting files
    checks_version: str | None = None
    agent_config: str | None = None  # fingerprint of the configuration that shaped the run
    tags: list[str] = Field(default_factory=list)
    held_out: bool = False
    ranked: bool = True
    native_id: str | None = None
    imported: bool = False  # a stranger may have made it, so nothing of it runs without --trust
    redacted_files: list[str] = Field(default_factory=list)
    lineage: Lineage | None = None
    setting: Setting = Field(default_factory=Setting)
    turns: list[Turn] = Field(default_factory=list)
    steps: list[Step] = Field(default_factory=list)  # empty in lists of sessions

    @property
    def contender(self) -> Contender:
        return Contender(agent=self.agent, model=self.model)

    @property
    def short_id(self) -> str:
        return self.id[:8]

    def prompt_steps(self) -> dict[int, Step]:
        """The step that opens each turn, in the order of the turns."""
        first = {step.turn: step for step in reversed(self.steps) if step.kind == "prompt" and not step.subagent}
        return dict(sorted(first.items()))

    def summary(self) -> dict[str, Any]:
        """As JSON data, without the steps."""
        return self.model_dump(mode="json", exclude={"steps"})
