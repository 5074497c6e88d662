"""One session to make, complete enough to be sent to another process or machine."""

from dataclasses import dataclass

from recorder.agents.agent import Agent
from recorder.model.base import Model
from recorder.model.script import Script
from recorder.running.preparing import PreparedTask


class RunOptions(Model):
    no_sandbox: bool = False
    tape: bool = False
    max_cost_usd: float | None = None  # for each session
    max_steps: int | None = None
    timeout_s: float | None = None  # for each turn, in place of the task's


@dataclass(frozen=True)
class Attempt:
    prepared: PreparedTask
    agent: Agent
    model: str | None
    script: Script | None  # what a scripted model plays
    options: RunOptions
    batch: str | None = None
    slot: str | None = None
