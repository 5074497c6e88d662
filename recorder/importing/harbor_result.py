"""What we read of the result.json of a trial of Harbor's."""

from datetime import datetime
from typing import Any

from pydantic import Field

from recorder.model.base import Model
from recorder.scoring.checks.rewards import Rewards, checked_rewards


class Timing(Model):
    started_at: datetime | None = None
    finished_at: datetime | None = None


class Tokens(Model):
    n_input_tokens: int | None = Field(None, ge=0, lt=2**50)  # cached ones included
    n_cache_tokens: int | None = Field(None, ge=0, lt=2**50)
    n_output_tokens: int | None = Field(None, ge=0, lt=2**50)
    cost_usd: float | None = Field(None, ge=0, allow_inf_nan=False)


class Mishap(Model):
    exception_type: str
    exception_message: str = ""
    policy: dict[str, Any] = Field(default_factory=dict)


class Phase(Model):
    """A whole trial, or one step of a task with several."""

    step_name: str = Field("", pattern=r"^([^/.][^/]*)?$")
    agent_result: Tokens | None = None
    verifier_result: dict[str, Any] | None = None
    exception_info: Mishap | None = None
    agent_execution: Timing | None = None

    @property
    def rewards(self) -> Rewards | None:
        return checked_rewards((self.verifier_result or {}).get("rewards"))


class Agent(Model):
    name: str
    version: str | None = None
    model_info: dict[str, str | None] | None = None


class Configuration(Model):
    job_id: str | None = None
    agent: dict[str, Any] = Field(default_factory=dict)
    verifier: dict[str, Any] = Field(default_factory=dict)


class Trial(Phase):
    id: str
    task_name: str
    task_checksum: str = ""
    config: Configuration = Field(default_factory=Configuration)
    agent_info: Agent
    started_at: datetime | None = None
    step_results: list[Phase] | None = None

    @property
    def phases(self) -> list[Phase]:
        return self.step_results or [self]
