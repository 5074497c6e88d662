"""Which paths are no part of the work: .git, what git ignores, usual caches and the CLI's own files."""

import os
import re
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from recorder.model.session import Ignores

DEPENDENCIES = {".venv", "node_modules"}
USUAL_CACHES = DEPENDENCIES | {
    ".git", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox", ".nox", ".DS_Store",
}  # fmt: skip
_DOTENV = re.compile(r"\.env(\.(?!example$|sample$|template$|dist$).+)?|\.envrc")
_SECRET_FILE = re.compile(
    r"\.(netrc|npmrc|pypirc|secrets?)|.+\.(pem|key|p12|pfx|env|tfvars)|id_(rsa|ecdsa|ed25519)|(credentials|secrets?)(\.\w+)?"
)

_Pattern = tuple[re.Pattern[str], bool]  # and whether a match ignores the path or takes it back


class IgnoreMatcher:
    def __init__(self, ignores: Ignores, housekeeping: Iterable[str] = ()) -> None:
        self.ignores = ignores
        self._housekeeping = _compile(housekeeping)
        self._patterns: dict[str, list[_Pattern]] = {}
        self._folders: dict[str, bool] = {"": False}
        self._tracked = {str(part) for path in map(Path, ignores.tracked) for part in (path, *path.parents)}

    def ignored(self, path: str, is_directory: bool = False) -> bool:
        return path not in self._tracked and self._matches(path, is_directory)

    def is_routine(self, path: str) -> bool:
        """Rewritten by tools whenever they run, unlike an installed dependency."""
        in_cache = not (USUAL_CACHES - DEPENDENCIES).isdisjoint(path.split("/"))
        return in_cache or bool(_last_match(self._housekeeping, path))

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
        path += "/" * is_directory
        return bool(_last_match(self._housekeeping, path)) or self._git_ignores(self.ignores.prefix + path)

    def _git_ignores(self, path: str) -> bool:
        """The deepest .gitignore with a matching line decides."""
        end = len(path) - 1
        while end >= 0:
            end = path.rfind("/", 0, end)
            folder = path[: end + 1]
            if folder in self.ignores.rules:
                if folder not in self._patterns:
                    self._patterns[folder] = _compile(self.ignores.rules[folder])
                if (verdict := _last_match(self._patterns[folder], path[end + 1 :])) is not None:
                    return verdict
        return False


def _compile(lines: Iterable[str]) -> list[_Pattern]:
    patterns: list[_Pattern] = []
    for line in lines:
        from pathspec import GitIgnoreSpec

        with suppress(ValueError, re.error):  # git passes over a line that it cannot read, too
            patterns += [
                (p.regex, p.include)
                for p in GitIgnoreSpec.from_lines([line]).patterns
                if p.regex and p.include is not None
            ]
    return patterns[::-1]


def _last_match(patterns: list[_Pattern], path: str) -> bool | None:
    for pattern, ignores in patterns:
        # A match that ends before the path does is about one of its folders, and those were judged on their own.
        if (found := pattern.search(path)) and (ignores or found.end() == len(path)):
            return ignores
    return None


def _rule_lines(content: bytes) -> list[str]:
    lines = content.decode("utf-8-sig", "replace").splitlines()
    return [line for line in lines if line.strip() and not line.startswith("#")]


def git_output(folder: Path, *arguments: str) -> str | None:
    """None outside a repository, or without git. Writes nothing to the repository."""
    try:
        done = subprocess.run(["git", "--no-optional-locks", "-C", folder, *arguments], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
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
