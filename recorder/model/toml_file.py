"""Read a TOML file that a person wrote, with one clear line for each way it can be wrong."""

import difflib
import tomllib
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from recorder.model.errors import RecorderError


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise RecorderError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise RecorderError(f"Cannot read {path}: {error.strerror}.") from None


def read_toml[T: BaseModel](path: Path, shape: type[T]) -> T:
    try:
        return shape.model_validate(tomllib.loads(read_text(path)))
    except tomllib.TOMLDecodeError as error:
        raise RecorderError(f"{path} is not valid TOML: {error}. Correct that line.") from None
    except ValidationError as error:
        raise RecorderError(f"{path}: {_explain(error, shape)}") from None


def _explain(error: ValidationError, shape: type[BaseModel]) -> str:
    # A misspelt key also shows up as a missing one; the misspelling is the cause. Of the members of a union, the one
    # that was read furthest is the one that was meant.
    problem = max(error.errors(), key=lambda found: (found["type"] == "extra_forbidden", len(found["loc"])))
    where, valid_keys = _locate(problem["loc"], shape)
    if problem["type"] == "extra_forbidden":
        return f"unknown key {where!r}. {_hint(str(problem['loc'][-1]).lower(), valid_keys, shape)}"
    if problem["type"] == "missing":
        return f"the key '{where}' is missing. Add it."
    if problem["type"] in ("model_type", "dict_type"):
        return f"'{where}' must be a table. Write it as [{where}] or in braces, with its keys."
    if problem["type"] == "list_type":
        example = f"[[{where}]]" if isinstance(problem["input"], dict) else f"[{problem['input']!r:.40}]"
        return f"'{where}' must be a list. Write it as {example}."
    message = problem["msg"].removeprefix("Value error, ").rstrip(".")
    return f"'{where}': {message}." if where else f"{message}."


def _hint(key: str, valid_keys: list[str], shape: type[BaseModel]) -> str:
    """The nearest spelling in this table; failing a near one, the table in which the key belongs."""
    homes = [
        name
        for name, field in shape.model_fields.items()
        if (table := _table_in(field.annotation)) and key in table.model_fields
    ]
    if nearest := difflib.get_close_matches(key, valid_keys, n=1, cutoff=0.9 if homes else 0.5):
        return f"Did you mean '{nearest[0]}'?"
    if homes:
        return f"It belongs in the table '{homes[0]}'."
    return f"The keys there are: {', '.join(valid_keys)}."


def _locate(location: tuple[int | str, ...], shape: type[BaseModel]) -> tuple[str, list[str]]:
    """The place as a person would write it, and the keys that its table allows."""
    where, valid_keys = "", []
    table: type[BaseModel] | None = shape
    for part in location:
        if isinstance(part, int):
            where += f"[{part + 1}]"
        elif part not in ("str", table and table.__name__):  # pydantic names the member of a union
            where += f".{part}"
            fields = {field.alias or name: field for name, field in table.model_fields.items()} if table else {}
            valid_keys = list(fields)
            if part in fields:
                table = _table_in(fields[part].annotation)
    return where.lstrip("."), valid_keys


def _table_in(annotation: Any) -> type[BaseModel] | None:
    if not get_args(annotation):
        return annotation if isinstance(annotation, type) and issubclass(annotation, BaseModel) else None
    return next(filter(None, map(_table_in, get_args(annotation))), None)
