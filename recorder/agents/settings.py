"""Read a CLI's own configuration, only to learn its model, the variables that it names, and whether it changed."""

import hashlib
import json
import re
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

lazy import yaml

from recorder.model.errors import RecorderError
from recorder.model.toml_file import read_text

_STRING = r'("(?:[^"\\]|\\.)*")'
_COMMENT = re.compile(_STRING + r"|//[^\n]*|/\*.*?\*/", re.DOTALL)
_TRAILING_COMMA = re.compile(_STRING + r"|,(?=\s*[}\]])")
# Logins, and what a CLI notes down for itself; neither shapes a run.
_NOT_SHAPING = re.compile(
    r"(api.?key|token|secret|password|authorization)$|^(auth|\$schema|projects|notice|updatedAt)$", re.I
)


def read_settings(path: Path) -> dict[str, Any]:
    """A TOML or YAML file, or JSON with comments. Empty if there is none."""
    if not path.is_file():
        return {}
    return parse_settings(read_text(path), path.suffix, str(path))


def parse_settings(text: str, suffix: str, source: str) -> dict[str, Any]:
    try:
        if suffix == ".toml":
            settings = tomllib.loads(text)
        elif suffix == ".yml":
            settings = _parse_yaml(text)
        else:
            settings = json.loads(_TRAILING_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text)).strip() or "{}")
    except ValueError as error:
        raise RecorderError(f"Cannot read {source}: {' '.join(str(error).split())}. Correct it.") from None
    return settings if isinstance(settings, dict) else {}


def _parse_yaml(text: str) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise ValueError(error) from None


def setting(settings: Any, *keys: str) -> str | None:
    """The string at a path of keys."""
    for key in keys:
        settings = settings.get(key) if isinstance(settings, dict) else None
    return settings if isinstance(settings, str) and settings else None


def first_setting(files: Iterable[Path], *keys: str) -> str | None:
    return next(filter(None, (setting(read_settings(path), *keys) for path in files)), None)


def variables_named(settings: Any) -> set[str]:
    return set(re.findall(r"\b[A-Z][A-Z0-9]*_[A-Z0-9_]+\b", json.dumps(settings, default=str)))


def without_logins(settings: Any) -> Any:
    if not isinstance(settings, dict):
        return settings
    return {str(key): without_logins(value) for key, value in settings.items() if not _NOT_SHAPING.search(str(key))}


def file_hashes(paths: Iterable[Path]) -> dict[str, str]:
    """Of files, and of the files in folders, by names that are the same on another machine."""
    return {
        file.relative_to(path.parent).as_posix(): hashlib.sha256(file.read_bytes()).hexdigest()
        for path in paths
        for file in _written_files(path, ())
    }


def _written_files(path: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    """Links are followed, since skills are often installed as links. Packages and hidden files are not entered."""
    if path.is_file():
        yield path
    elif path.is_dir() and (real := path.resolve()) not in above:
        for inner in path.iterdir():
            if not inner.name.startswith((".", "node_modules", "__pycache__")):
                yield from _written_files(inner, (*above, real))


def short_hash(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:12]


def write_json(path: Path, value: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value), encoding="utf-8")
