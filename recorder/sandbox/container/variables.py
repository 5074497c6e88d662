"""The environment variables that a task asks for."""

import os
import re

from recorder.model.credentials import is_secret
from recorder.model.environment import Variables
from recorder.model.errors import RecorderError
from recorder.model.task import Task

_REFERENCE = re.compile(r"\$\{([^}:]+)(?::-(.*))?\}")


def resolved(variables: Variables) -> dict[str, str]:
    return {name: _value(text) for name, text in variables.items()}


def _value(text: str) -> str:
    """A task is often a stranger's, so it gets a credential of the user's only if they say so."""
    if not (reference := _REFERENCE.fullmatch(text)):
        return text
    name, default = reference.groups()
    value = os.environ.get(name)
    allowed = os.environ.get("RECORDER_PASS_ENV", "").replace(",", " ").split()
    if value is not None and (name in allowed or not is_secret(name, value)):
        return value
    if default is not None:
        return default
    if value is None:
        raise RecorderError(f"The task needs the environment variable {name}, which is not set. Set it.")
    raise RecorderError(f"The task asks for your credential {name}. To hand it over, set RECORDER_PASS_ENV={name}")


def require_variables(task: Task) -> None:
    """So that a missing one is found before an agent is paid for."""
    if task.environment:
        resolved(task.environment.variables)
    for check in task.checks:
        for verifier in check.verifier.verifiers.values() if check.verifier else ():
            resolved(verifier.variables)
