"""What Harbor's task.toml adds to ours. Like Harbor, we pass over keys that we do not know."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, ValidationError, ValidatorFunctionWrapHandler, field_validator

from recorder.model.base import Model
from recorder.model.environment import Healthcheck, Variables
from recorder.tasks.task_file import AgentTable, TaskFile

_SIZE = re.compile(r"\s*(\d+(?:\.\d+)?)\s*([KMG])B?\s*", re.IGNORECASE)


def megabytes(size: Any) -> Any:
    """From a size such as "2G"."""
    if not isinstance(size, str):
        return size
    if not (found := _SIZE.fullmatch(size)):
        raise ValueError(f"{size!r} is no size. Write it as 512M or 2G")
    return int(float(found[1]) * {"K": 1 / 1024, "M": 1, "G": 1024}[found[2].upper()])


Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Megabytes = Annotated[int, Field(gt=0), BeforeValidator(megabytes)]
NetworkMode = Literal["public", "no-network", "allowlist"]


class Phase(Model):
    """What the agent and the verifier may each have of their own."""

    network_mode: NetworkMode | None = None
    user: str | int | None = None


class HarborAgentTable(AgentTable, Phase):
    model_config = ConfigDict(extra="ignore")


class VerifierTable(Phase):
    timeout_sec: Seconds = 600
    env: Variables = Field(default_factory=dict)
    environment_mode: str | None = None
    environment: dict[str, Any] | None = None
    collect: list[Any] = Field(default_factory=list)


class EnvironmentTable(Model):
    docker_image: str | None = None
    build_timeout_sec: Seconds = 600
    workdir: str | None = None
    cpus: float | None = Field(default=None, gt=0)
    memory_mb: Megabytes | None = None
    memory: Megabytes | None = None  # the older spelling
    network_mode: NetworkMode | None = None
    allow_internet: bool = True  # the older spelling
    env: Variables = Field(default_factory=dict)
    healthcheck: Healthcheck | None = None
    os: str = "linux"
    gpus: int | None = None
    tpu: dict[str, Any] | None = None
    mcp_servers: list[Any] = Field(default_factory=list)
    skills_dir: str | None = None


class SolutionTable(Model):
    env: Variables = Field(default_factory=dict)


class StepTable(Model):
    name: str = Field(pattern=r"^[^/.][^/]*$")
    agent: HarborAgentTable = Field(default_factory=HarborAgentTable)
    verifier: VerifierTable = Field(default_factory=VerifierTable)
    min_reward: float | dict[str, float] | None = None
    healthcheck: Healthcheck | None = None


class HarborFile(TaskFile):
    model_config = ConfigDict(extra="ignore")

    agent: HarborAgentTable = Field(default_factory=HarborAgentTable)
    verifier: VerifierTable = Field(default_factory=VerifierTable)
    environment: EnvironmentTable = Field(default_factory=EnvironmentTable)
    solution: SolutionTable = Field(default_factory=SolutionTable)
    steps: list[StepTable] = Field(default_factory=list)
    multi_step_reward_strategy: Literal["mean", "final"] = "mean"

    @field_validator("metadata", mode="wrap")
    @classmethod
    def _any_shape(cls, table: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        """Harbor allows anything there, so a description or tags of another shape than ours are passed over."""
        try:
            return validate(table)
        except ValidationError as error:
            foreign = {"description", "tags"} & {key for each in error.errors() for key in each["loc"][:1]}
            if not foreign:
                raise
            return validate({key: value for key, value in table.items() if key not in foreign})
