"""The container that a task runs in, and the verifier that judges it there. Paths of a task are relative to its folder."""

from typing import Literal

from pydantic import Field

from recorder.model.base import Model

# A value of the form ${NAME} or ${NAME:-default} is looked up when a command starts, so that no secret is stored.
Variables = dict[str, str]


class Healthcheck(Model):
    """A command that must succeed before work starts."""

    command: str
    interval_sec: float = Field(default=5, ge=0)
    timeout_sec: float = Field(default=30, gt=0)
    start_period_sec: float = Field(default=0, ge=0)  # failures during it do not count
    start_interval_sec: float = Field(default=5, ge=0)
    retries: int = 3


class Stage(Model):
    """What goes with one of the task's prompts. Harbor calls it a step."""

    timeout_sec: float | None = None  # in place of the task's
    files: str | None = None  # a folder to copy into the workspace first; a setup.sh in it is run
    healthcheck: Healthcheck | None = None
    solution: str | None = None  # a script; its folder is copied along, unless that is the task's own


class Environment(Model):
    image: str | None = None  # ready made; without it, `dockerfile` is built
    context: str = "environment"
    dockerfile: str = "Dockerfile"  # within the context
    build_timeout_sec: float = 600
    command: list[str] | None = None  # given to the image's entry point, to start services
    workdir: str | None = None  # default: the image's
    user: str | None = None  # the agent's; default: the image's
    cpus: float | None = None
    memory_mb: int | None = None
    network: bool = True  # for the agent
    variables: Variables = Field(default_factory=dict)
    solution_variables: Variables = Field(default_factory=dict)
    healthcheck: Healthcheck | None = None
    stages: list[Stage] = Field(default_factory=list)  # one for each prompt
    new_conversations: bool = False  # each prompt starts one, rather than continuing the first


class Verifier(Model):
    """A script that runs in the container, with the task's tests at /tests."""

    script: str = "test.sh"
    sources: list[str] = Field(default_factory=lambda: ["tests"])  # files and folders; a later one wins
    reads: Literal["reward", "pytest"] = "reward"  # a reward file, or pytest's summary in the output
    variables: Variables = Field(default_factory=dict)
    user: str | None = None
    network: bool = True
    timeout_sec: float = 600


class Grading(Model):
    """How a check gets its score from verifiers."""

    verifiers: dict[int, Verifier]  # by the prompt that each follows; the score is the mean of their rewards
    at_least: dict[str, float] | None = None  # instead: 1 if these rewards are reached, else 0 and the session ends
