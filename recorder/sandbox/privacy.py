"""What stays out of a confined command's sight."""

import glob
import os
from functools import cache
from pathlib import Path

import platformdirs

from recorder.agents.registry import built_in_clis
from recorder.model.folders import builtin_tasks_folder
from recorder.model.scratch import scratch_root
from recorder.model.task import Task
from recorder.store import Store

CREDENTIALS = (
    ".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".netrc", ".git-credentials", ".npmrc", ".pypirc", ".pgpass",
    ".password-store", ".vault-token", ".terraform.d", ".cargo/credentials.toml", ".cache/huggingface/token",
    ".config/gh", ".config/gcloud", ".config/op", ".config/git/credentials", ".local/share/keyrings",
    ".mozilla", ".config/google-chrome", ".config/chromium", ".bash_history", ".zsh_history",
)  # fmt: skip


def always_hidden(store: Store) -> list[Path]:
    """The store, other workspaces, the built-in tasks, and the user's credentials, agent logins and past sessions."""
    fixed, patterns = _private_in(home := Path.home())
    return [
        *store.files,
        platformdirs.user_data_path("recorder"),
        scratch_root(),
        *fixed,
        *(home / name for pattern in patterns for name in glob.glob(pattern, root_dir=home, include_hidden=True)),
    ]


@cache
def _private_in(home: Path) -> tuple[list[Path], list[str]]:
    """Paths, and patterns for the files that an agent may add while a batch runs."""
    agents = built_in_clis()
    names = [*CREDENTIALS, *(name for agent in agents for name in (*agent.history, *agent.logins))]
    patterns = [pattern for agent in agents for pattern in agent.history_files]
    return [builtin_tasks_folder(), *(home / name for name in names)], patterns


def answers_to(task: Task) -> list[Path]:
    """Where an agent could read the task's tests, its solution, or the commits that followed its start."""
    places = [task.folder, *task.start.hide] if task.folder else []
    if task.start.git and os.path.isdir(task.start.git):
        places.append(Path(task.start.git))
    hidden = []
    for place in map(Path.resolve, places):
        hidden.append(place)
        for folder in (place, *place.parents):
            if (folder / ".git").exists():
                # A repository of dotfiles may be the whole HOME, which the agent needs.
                hidden += [folder / ".git" if Path.home().is_relative_to(folder) else folder, *_main_checkout(folder)]
    return hidden


def _main_checkout(folder: Path) -> list[Path]:
    """A worktree's history lies in another folder."""
    if not (folder / ".git").is_file():
        return []
    git_folder = folder / (folder / ".git").read_text().removeprefix("gitdir:").strip()
    return [parent.parent for parent in git_folder.resolve().parents if parent.name == ".git"][:1]
