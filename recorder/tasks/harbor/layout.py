"""Tell from a task's folder whether it runs in a container."""

import tomllib
from contextlib import suppress
from pathlib import Path

from recorder.model.toml_file import read_text

TASK_YAML = "task.yaml"
COMPOSE_FILE = "docker-compose.yaml"
_HARBORS_KEYS = {"environment", "verifier", "steps"}


def needs_container(folder: Path) -> bool:
    return is_terminal_bench(folder) or has_own_image(folder) or bool(_HARBORS_KEYS & _top_keys(folder / "task.toml"))


def is_terminal_bench(folder: Path) -> bool:
    """In the layout of its first version. The second has Harbor's."""
    converted = (folder / "task.toml").exists() or (folder / "instruction.md").exists()
    return (folder / TASK_YAML).is_file() and not converted


def has_own_image(folder: Path) -> bool:
    return any((folder / "environment" / name).is_file() for name in ("Dockerfile", COMPOSE_FILE))


def _top_keys(path: Path) -> set[str]:
    with suppress(tomllib.TOMLDecodeError):  # the full reading says what is wrong
        return set(tomllib.loads(read_text(path))) if path.is_file() else set()
    return set()
