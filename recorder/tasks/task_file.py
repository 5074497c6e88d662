"""The shape of task.toml."""

from collections import Counter
from typing import Self

from pydantic import ConfigDict, Field, model_validator

from recorder.model.base import Model, WrittenByUser
from recorder.model.task import Check, Text


class AgentTable(WrittenByUser):
    timeout_sec: float = Field(default=600, gt=0, allow_inf_nan=False)
    max_corrections: int | None = Field(default=None, ge=0)
    max_steps: int | None = Field(default=None, ge=1)


class WorkspaceTable(WrittenByUser):
    git: Text | None = None
    commit: Text | None = None
    setup: Text | None = None
    hide: list[Text] = Field(default_factory=list)

    @model_validator(mode="after")
    def _commit_has_repository(self) -> Self:
        if self.commit and not self.git:
            raise ValueError("it names a commit but no repository. Add the key 'git'")
        return self


class TurnTable(WrittenByUser):
    prompt: Text


class MetadataTable(Model):
    model_config = ConfigDict(extra="allow")

    description: str = ""
    tags: list[str] = Field(default_factory=list)
    held_out: bool = False
    ranked: bool = True


class TaskFile(WrittenByUser):
    metadata: MetadataTable = Field(default_factory=MetadataTable)
    agent: AgentTable = Field(default_factory=AgentTable)
    workspace: WorkspaceTable = Field(default_factory=WorkspaceTable)
    turns: list[TurnTable] = Field(default_factory=list)
    checks: list[Check] = Field(default_factory=list)

    @model_validator(mode="after")
    def _checks_fit_the_task(self) -> Self:
        for name, count in Counter(check.name for check in self.checks).items():
            if count > 1:
                raise ValueError(f"{count} checks are named {name!r}. Give each its own name")
        last_turn = 1 + len(self.turns)
        for check in self.checks:
            if check.after_turn and check.after_turn > last_turn:
                raise ValueError(
                    f"the check {check.name!r} has after_turn = {check.after_turn}, but the last turn is {last_turn}. "
                    "Lower it, or add [[turns]]"
                )
        return self

    @property
    def max_corrections(self) -> int:
        """Whoever writes a correction means it to be sent, so one is allowed unless the file says otherwise."""
        if self.agent.max_corrections is not None:
            return self.agent.max_corrections
        return 1 if any(check.correction for check in self.checks) else 0
