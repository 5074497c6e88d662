"""The ignored files on which a session relied, and a set-up that makes them again."""

import posixpath
import re
import shlex
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from recorder.running.task_from.history import History
from recorder.scoring.borrowing import ignored_files_of
from recorder.scoring.checks.kind import CannotRun
from recorder.store import Store
from recorder.workspace.ignores import USUAL_CACHES

_VENV = "python3 -m venv {folder}"
_PIP = _VENV + " && {folder}/bin/pip install"
# For each kind of folder: the files that tell how to make it, and the command. The first that fits wins.
_PYTHON_RECIPES = {
    "uv.lock": "UV_PROJECT_ENVIRONMENT={folder} uv sync --frozen",
    "poetry.lock": _VENV + " && . {folder}/bin/activate && poetry install",
    "requirements-dev.txt": _PIP + " -r requirements-dev.txt",
    "requirements.txt": _PIP + " -r requirements.txt",
    "pyproject.toml": _PIP + " -e .",
    "setup.py": _PIP + " -e .",
}
_NODE_RECIPES = {
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    "yarn.lock": "yarn install --frozen-lockfile",
    "bun.lock": "bun install --frozen-lockfile",
    "package-lock.json": "npm ci",
    "package.json": "npm install",
}
_RECIPES = {".venv": _PYTHON_RECIPES, "venv": _PYTHON_RECIPES, "node_modules": _NODE_RECIPES}
_DEPENDENCY_PATH = re.compile(r"(?<![\w./-])(?:\./)?(\.?venv|node_modules)/")

# The real history may hold the answer, or secrets, so the agent gets one commit.
NEW_REPOSITORY = (
    "git init -q && git config user.name Task && git config user.email task@example.com"
    " && git add -Af && git commit -q --allow-empty --no-verify --no-gpg-sign -m Start"
)


class Ignored(NamedTuple):
    repository: str | None  # the command that makes one, if the session used git
    installs: list[str]  # the commands that make its folders of dependencies
    venv: str | None
    unmade: list[str]  # what it seems to have used, and no command makes
    changed_lists: list[str]  # lists of dependencies that it changed


def ignored_in(store: Store, history: History) -> Ignored:
    calls = "\n".join(step.text for step in history.session.steps if step.kind == "tool")
    paths = history.left_out | set(_DEPENDENCY_PATH.findall(calls))
    with suppress(CannotRun):  # `record` stores no ignored file, so we look where it ran
        paths |= ignored_files_of(store, history.session).keys()
    paths |= {name for name in _RECIPES if history.origin and (history.origin / name).is_dir()}
    folders = sorted(path for path in paths - history.start.keys() if posixpath.basename(path) in _RECIPES)
    installs = {folder: _install(folder, history.start, uses_pytest="pytest" in calls) for folder in folders}
    named = {path for path in paths if posixpath.basename(path) not in USUAL_CACHES and _names(calls, path)}
    lists = {name for folder in folders for name in _RECIPES[posixpath.basename(folder)]}
    is_top_level = {folder for folder in folders if "/" not in folder}
    return Ignored(
        repository=NEW_REPOSITORY if re.search(r"(?:^|[ (])git [a-z-]", calls, re.MULTILINE) else None,
        installs=[command for command in installs.values() if command],
        venv=next((folder for folder in (".venv", "venv") if folder in is_top_level), None),
        unmade=sorted(path for path in named | is_top_level if not installs.get(path)),
        changed_lists=[path for path in history.changed if posixpath.basename(path) in lists],
    )


def _names(text: str, path: str) -> bool:
    return bool(re.search(rf"(?<![\w.-]){re.escape(path)}(?![\w.-])", text))


def _install(folder: str, files: Collection[str], *, uses_pytest: bool) -> str | None:
    """A guess from the files beside the folder."""
    parent, name = posixpath.split(folder)
    recipes = _RECIPES[name]
    recipe = next((recipes[file] for file in recipes if posixpath.join(parent, file) in files), None)
    if recipes is _PYTHON_RECIPES:
        recipe = recipe or (_PIP if uses_pytest else _VENV)
        recipe += " pytest" if uses_pytest and recipe.startswith(_PIP) else ""  # seldom among the requirements
    elif parent and recipe == recipes["package.json"] and "package.json" in files:
        return None  # a workspace of the package above, whose install makes it
    command = recipe and recipe.format(folder=name)
    return f"(cd ./{shlex.quote(parent)} && {command})" if command and parent else command
