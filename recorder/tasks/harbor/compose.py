"""Read a docker-compose.yaml that describes one container, and refuse any other."""

import posixpath
import re
import shlex
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator
lazy import yaml

from recorder.model.base import Model
from recorder.model.environment import Environment
from recorder.model.errors import RecorderError
from recorder.model.toml_file import read_text
from recorder.tasks.harbor.layout import COMPOSE_FILE
from recorder.tasks.harbor.task_file import Megabytes

_IDLE = ["sh", "-c", "sleep infinity"]
_HARNESS_VOLUME = re.compile("LOGS_PATH|ARTIFACTS_PATH")
# They name the container, or concern the world outside it.
_OF_NO_CONCERN = {"container_name", "restart", "stdin_open", "tty", "ports", "expose", "platform", "pull_policy"}


class _Build(Model):
    model_config = ConfigDict(extra="allow")

    context: str = "."
    dockerfile: str = "Dockerfile"


class _Limits(Model):
    memory: Megabytes | None = None
    cpus: float | None = None

    @field_validator("memory", "cpus", mode="before")
    @classmethod
    def _not_harbors(cls, value: Any) -> Any:
        """Harbor sets these two variables to the limits in task.toml, which hold anyway."""
        return None if value in ("${CPUS}", "${MEMORY}") else value


class _Resources(Model):
    limits: _Limits = Field(default_factory=_Limits)
    reservations: dict[str, Any] = Field(default_factory=dict)


class _Deploy(Model):
    resources: _Resources = Field(default_factory=_Resources)


class _Service(Model):
    model_config = ConfigDict(extra="allow")

    build: _Build | str | None = None
    image: str | None = None
    command: list[str] | str | None = None
    environment: list[str] | dict[str, Any] = Field(default_factory=dict)
    volumes: list[Any] = Field(default_factory=list)
    working_dir: str | None = None
    deploy: _Deploy = Field(default_factory=_Deploy)


class _Compose(Model):
    services: dict[str, _Service] = Field(min_length=1)


def unsupported(folder: Path, what: str) -> RecorderError:
    return RecorderError(f"{folder} needs {what}, which recorder does not support. Leave the task out.")


def read_yaml[T: BaseModel](path: Path, shape: type[T]) -> T:
    try:
        return shape.model_validate(yaml.safe_load(read_text(path)))
    except (yaml.YAMLError, RecursionError) as error:
        raise RecorderError(f"{path} is not valid YAML: {' '.join(str(error).split())[:200]}. Correct it.") from None
    except ValidationError as error:
        first = error.errors()[0]
        raise RecorderError(
            f"{path}: {'.'.join(map(str, first['loc'])) or 'its top'}: {first['msg']}. Correct it."
        ) from None


def with_compose_file(folder: Path, environment: Environment, main: str | None = None) -> Environment:
    """`main` is the service that exists whether or not the file names it."""
    path = folder / environment.context / COMPOSE_FILE
    if not path.is_file():
        return environment
    services = read_yaml(path, _Compose).services
    if len(names := {*services, *filter(None, [main])}) > 1:
        raise unsupported(folder, f"several services ({', '.join(sorted(names))})")
    (service,) = services.values()
    build = _Build(context=service.build) if isinstance(service.build, str) else service.build or _Build()
    _refuse_the_unknown(folder, service, build)
    context = "." if "$" in build.context else build.context  # the harness's variable for the file's own folder
    command = shlex.split(service.command) if isinstance(service.command, str) else service.command
    limits = service.deploy.resources.limits
    given = {
        "image": None if service.build or "$" in (service.image or "") else service.image,
        "context": posixpath.normpath(f"{environment.context}/{context}"),
        "dockerfile": posixpath.normpath(build.dockerfile),
        "command": None if command == _IDLE else command,
        "workdir": service.working_dir,
        "cpus": limits.cpus,
        "memory_mb": limits.memory,
        "variables": _variables(service) | environment.variables,
    }
    if any(str(given[name]).startswith(("..", "/")) for name in ("context", "dockerfile")):
        raise unsupported(folder, "files from outside its build context")
    return environment.model_copy(update={name: value for name, value in given.items() if value})


def _refuse_the_unknown(folder: Path, service: _Service, build: _Build) -> None:
    if "devices" in service.deploy.resources.reservations:
        raise unsupported(folder, "a GPU")
    keys = [*(service.model_extra or {}), *(f"build.{key}" for key in build.model_extra or {})]
    if not all(_HARNESS_VOLUME.search(str(volume)) for volume in service.volumes):
        keys.append("volumes")
    if unknown := sorted(set(keys) - _OF_NO_CONCERN):
        raise unsupported(folder, f"{', '.join(unknown)} in {COMPOSE_FILE}")


def _variables(service: _Service) -> dict[str, str]:
    listed = service.environment
    pairs = listed.items() if isinstance(listed, dict) else ((*line.split("=", 1), None)[:2] for line in listed)
    return {str(name): f"${{{name}:-}}" if value is None else _as_yaml(value) for name, value in pairs}


def _as_yaml(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
