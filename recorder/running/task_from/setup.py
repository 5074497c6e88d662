"""Propose the set-up that makes again the ignored files on which a session relied."""

import re
from collections.abc import Collection
from pathlib import Path

from recorder.model.session import Session
from recorder.running.task_from.history import History

# For each folder of dependencies: the files that tell how to make it, and the command. The first that fits wins.
_VENV = "python3 -m venv {folder} && {folder}/bin/pip install"
_PYTHON_RECIPES = {
    "uv.lock": "UV_PROJECT_ENVIRONMENT={folder} uv sync --frozen",
    "requirements-dev.txt": f"{_VENV} -r requirements-dev.txt",
    "requirements.txt": f"{_VENV} -r requirements.txt",
    "pyproject.toml": f"{_VENV} -e .",
    "setup.py": f"{_VENV} -e .",
}
SETUP_RECIPES = {
    ".venv": _PYTHON_RECIPES,
    "venv": _PYTHON_RECIPES,
    "node_modules": {
        "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
        "yarn.lock": "yarn install --frozen-lockfile",
        "package-lock.json": "npm ci",
        "package.json": "npm install",
    },
}


def dependency_folders(session: Session, history: History, commands: list[str]) -> list[str]:
    """The ignored folders that the session had at hand. `record` stores none, so we also look where it ran."""
    source = session.setting.source
    return [
        name
        for name in SETUP_RECIPES
        if name not in history.start
        and (
            name in history.left_out
            or (source and Path(source, name).is_dir())
            or any(re.search(rf"(?<![\w.]){re.escape(name)}/", command) for command in commands)
        )
    ]


def setup_for(folder: str, files: Collection[str]) -> str | None:
    """A guess at the command that makes a folder of dependencies again, from the files that the project has."""
    return next((recipe.format(folder=folder) for file, recipe in SETUP_RECIPES[folder].items() if file in files), None)
