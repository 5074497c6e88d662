"""What the importers of all formats share."""

import hashlib
from pathlib import Path

from recorder.model.errors import RecorderError

MAX_LOG_BYTES = 2_000_000_000


class NoSteps(Exception):
    """The log holds no prompt, reply or tool call."""


def imported_id(log_format: str, native_id: str) -> str:
    """The same on every machine and every time, so that a session is never imported twice."""
    return hashlib.sha256(f"{log_format} {native_id}".encode(errors="replace")).hexdigest()[:24]


def require_within_limit(path: Path, size: int) -> None:
    if size > MAX_LOG_BYTES:
        raise RecorderError(f"{path} holds more than the limit of 2 GB for one session. Import a part of it.")
