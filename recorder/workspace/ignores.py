"""Which paths are no part of the work: .git, what git ignores, usual caches and the CLI's own files."""

import os
import re
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

lazy from pathspec import GitIgnoreSpec

from recorder.model.session import Ignores

DEPENDENCIES = {".venv", "node_modules"}
USUAL_CACHES = DEPENDENCIES | {
    ".git", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox", ".nox", ".DS_Store",
}  # fmt: skip
_DOTENV = re.compile(r"\.env(\.(?!example$|sample$|template$|dist$).+)?|\.envrc")
_SECRET_FILE = re.compile(
    r"\.(netrc|npmrc|pypirc|secrets?)|.+\.(pem|key|p12|pfx|env|tfvars)|id_(rsa|ecdsa|ed25519)|(credentials|secrets?)(\.\w+)?"
)


class _Pattern(NamedTuple):
    regex: re.Pattern[str]
    ignores: bool  # or takes back
    folders_only: bool


class IgnoreMatcher:
    def __init__(self, ignores: Ignores, housekeeping: Iterable[str] = ()) -> None:
        self.ignores = ignores
        self._housekeeping = _compile(tuple(housekeeping))
        self._patterns: dict[str, list[_Pattern]] = {}
        self._folders: dict[str, bool] = {"": False}
        self._tracked = {str(part) for path in map(Path, ignores.tracked) for part in (path, *path.parents)}

    def ignored(self, path: str, is_directory: bool = False) -> bool:
        return path not in self._tracked and self._matches(path, is_directory)

    def is_routine(self, path: str) -> bool:
        """Rewritten by tools whenever they run, unlike an installed dependency."""
        in_cache = not (USUAL_CACHES - DEPENDENCIES).isdisjoint(path.split("/"))
        folders = map(str, Path(path).parents)
        return in_cache or any(_last_match(self._housekeeping, each, each != path) for each in (path, *folders))

    def is_secret_file(self, path: str) -> bool:
        """A file of credentials that is not in the repository. Libraries' certificates are not among them."""
        *folders, name = path.split("/")
        if _DOTENV.fullmatch(name):
            return path not in self._tracked
        in_library = "site-packages" in folders or "node_modules" in folders
        return bool(_SECRET_FILE.fullmatch(name)) and not in_library and self.ignored(path)

    def learn(self, folder: str, content: bytes) -> None:
        """Take in the .gitignore of a folder of the workspace ("" or "a/b/") before anything in it is asked about."""
        key = self.ignores.prefix + folder
        self.ignores.rules[key] = self.ignores.rules.get(key, []) + _rule_lines(content)
        self._patterns.pop(key, None)

    def _matches(self, path: str, is_directory: bool) -> bool:
        folder, _, name = path.rpartition("/")
        if folder not in self._folders:
            self._folders[folder] = self._matches(folder, True)
        if self._folders[folder] or name in USUAL_CACHES:
            return True
        if _last_match(self._housekeeping, path, is_directory):
            return True
        return self._git_ignores(self.ignores.prefix + path, is_directory)

    def _git_ignores(self, path: str, is_directory: bool) -> bool:
        """The deepest .gitignore with a matching line decides."""
        end = len(path)
        while end >= 0:
            end = path.rfind("/", 0, end)
            folder = path[: end + 1]
            if folder in self.ignores.rules:
                if folder not in self._patterns:
                    self._patterns[folder] = _compile(tuple(self.ignores.rules[folder]))
                if (verdict := _last_match(self._patterns[folder], path[end + 1 :], is_directory)) is not None:
                    return verdict
        return False


@lru_cache(maxsize=256)
def _compile(lines: tuple[str, ...]) -> list[_Pattern]:
    """Last line first. As in git, a pattern is about a whole path: its folders are judged on their own."""
    patterns = []
    for line in lines:
        # pathspec takes a bare * or ** at the end for "anything below", so they are spelt out.
        glob = re.sub(r"(^!?|/)\*$", r"\1?*", re.sub(r"(^!?|/)\*\*$", r"\1**/*", line.removesuffix("/")))
        with suppress(ValueError, re.error):  # git passes over a line that it cannot read, too
            for parsed in GitIgnoreSpec.from_lines([glob]).patterns:
                if parsed.regex and parsed.include is not None:
                    patterns.append(_Pattern(parsed.regex, parsed.include, line.endswith("/")))
    return patterns[::-1]


def _last_match(patterns: list[_Pattern], path: str, is_directory: bool = False) -> bool | None:
    for regex, ignores, folders_only in patterns:
        if (is_directory or not folders_only) and regex.fullmatch(path):
            return ignores
    return None


def _rule_lines(content: bytes) -> list[str]:
    lines = content.decode("utf-8-sig", "replace").splitlines()
    return [re.sub(r"(?<!\\) +$", "", line) for line in lines if line.strip() and not line.startswith("#")]


def git_output(folder: Path, *arguments: str) -> str | None:
    """None outside a repository, or without git. Writes nothing to the repository."""
    try:
        done = subprocess.run(["git", "--no-optional-locks", "-C", folder, *arguments], capture_output=True, check=True)
    except OSError, subprocess.CalledProcessError:
        return None
    return os.fsdecode(done.stdout)


def inherited_ignores(folder: Path) -> Ignores:
    """What the repository around a folder says, before any .gitignore within the folder."""
    place = git_output(folder, "rev-parse", "--show-toplevel", "--show-prefix", "--git-path", "info/exclude")
    if not place or git_output(folder, "check-ignore", "-q", ".") is not None:  # an ignored folder stands on its own
        return Ignores()
    top, prefix, exclude = place.split("\n")[:3]
    personal = (git_output(folder, "config", "--path", "core.excludesFile") or "").strip()
    default = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git/ignore")
    sources = [("", Path(personal or default)), ("", folder / exclude)]
    above = prefix.split("/")[:-1]
    for depth in range(len(above)):
        parent = "".join(f"{name}/" for name in above[:depth])
        sources.append((parent, Path(top, parent, ".gitignore")))
    ignores = Ignores(prefix=prefix)
    for parent, source in sources:
        with suppress(OSError):
            ignores.rules[parent] = ignores.rules.get(parent, []) + _rule_lines(source.read_bytes())
    left_out = [f"--exclude={pattern}" for pattern in (*sorted(USUAL_CACHES), ".env*")]
    tracked = git_output(folder, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard", *left_out) or ""
    ignores.tracked = [path for path in tracked.split("\0") if path and path.isprintable()]
    return ignores
