"""One session to make, complete enough to be sent to another process or machine."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from recorder.agents.agent import Agent
from recorder.model.base import Model
from recorder.model.files import Overlay
from recorder.model.script import SCRIPTED, Script
from recorder.model.session import Lineage, Session
from recorder.running.preparing import PreparedTask
from recorder.sandbox.choosing import sandbox_for_run
from recorder.store.sessions import new_id
lazy from recorder.running.descent.handover import Handover

type _Handover = Handover  # a dataclass would import it at once if a field named it


class RunOptions(Model):
    no_sandbox: bool = False
    tape: bool = False
    max_cost_usd: float | None = None  # for each session
    max_steps: int | None = None
    timeout_s: float | None = None  # for each turn, in place of the task's


class Prompt(NamedTuple):
    task_turn: int
    text: str
    correction: bool = False
    edits: Overlay | None = None  # what a person changed before sending it


@dataclass(frozen=True)
class Descent:
    """What a rerun or a fork takes from its parent."""

    origin: Literal["rerun", "fork"]
    parent: Session
    lineage: Lineage
    prompts: list[Prompt]
    handover: _Handover | None = None  # for a fork that gets the exact conversation


@dataclass(frozen=True)
class Attempt:
    prepared: PreparedTask
    agent: Agent
    model: str | None
    script: Script | None  # what a scripted model plays
    options: RunOptions
    batch: str | None = None
    slot: str | None = None
    descent: Descent | None = None

    @property
    def scripted(self) -> bool:
        return bool(self.model and self.model.startswith(SCRIPTED))

    @property
    def is_rerun(self) -> bool:
        return self.descent is not None and self.descent.origin == "rerun"

    @property
    def prompts(self) -> list[Prompt]:
        if self.descent:
            return self.descent.prompts
        return [Prompt(n, text) for n, text in enumerate(self.prepared.task.prompts, 1)]

    def new_session(self) -> Session:
        agent, task, descent = self.agent, self.prepared.task, self.descent
        setting = self.prepared.setting.model_copy(
            update={
                "sandbox": sandbox_for_run(task, scripted=self.scripted, no_sandbox=self.options.no_sandbox),
                "log_format": agent.log_format,
                "raw_terminal": agent.raw_terminal,
                "housekeeping": list(agent.housekeeping),
            }
        )
        return Session(
            id=new_id(),
            status="running",
            origin=descent.origin if descent else "run",
            lineage=descent.lineage if descent else None,
            started_at=datetime.now(UTC),
            task=descent.parent.task if descent else task.name,
            task_version=self.prepared.version,
            prompt=task.prompts[0],
            tags=task.tags,
            held_out=task.held_out,
            ranked=task.ranked,
            agent=agent.name,
            agent_version=agent.version(),
            agent_config=agent.fingerprint(self.scripted),
            correctable=agent.follow_ups,
            model=self.model,
            scripted=self.scripted,
            batch=self.batch,
            slot=self.slot,
            notes=list(self.prepared.notes),
            setting=setting,
        )
