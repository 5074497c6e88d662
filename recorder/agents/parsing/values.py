"""Fields of a record that another program wrote. One that is missing or of the wrong type reads as empty."""

from datetime import UTC, datetime
from typing import Any

Record = dict[str, Any]

_MAX_COUNT = 10**12
_YEAR_2000, _YEAR_2200 = 946_684_800, 7_258_118_400


def record(value: object) -> Record:
    return value if type(value) is dict else {}


def records(value: object) -> list[Record]:
    return [item for item in value if type(item) is dict] if type(value) is list else []


def string(value: object) -> str:
    return value if type(value) is str else ""


def first_string(source: Record, *keys: str) -> str:
    for key in keys:
        if type(value := source.get(key)) is str and value:
            return value
    return ""


def count(value: object) -> int | None:
    if type(value) is float and value.is_integer():  # as data frames write them
        value = int(value)
    return value if type(value) is int and 0 <= value < _MAX_COUNT else None


def amount(value: object) -> float | None:
    return float(value) if isinstance(value, int | float) and 0 <= value < _MAX_COUNT else None


def exit_status(value: object) -> int | None:
    return value if type(value) is int and abs(value) <= 1 << 32 else None


def unix_time(value: object) -> float | None:
    """From ISO 8601 text, taken as UTC if it names no zone, or from seconds or milliseconds since 1970."""
    if type(value) is str:
        try:
            moment = datetime.fromisoformat(value)
        except ValueError:
            return None
        value = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    if not isinstance(value, int | float):
        return None
    if _YEAR_2000 < value < _YEAR_2200:
        return value
    return value / 1000 if _YEAR_2000 * 1000 < value < _YEAR_2200 * 1000 else None


def content_text(content: object) -> str:
    """The words of a message, whose content is a string or a list of blocks."""
    if type(content) is str:
        return content
    return "\n".join(text for block in records(content) if (text := string(block.get("text"))))


def joined(provider: object, model: object) -> str:
    """A model's name, as provider/model."""
    return "/".join(filter(None, (string(provider), string(model))))
