"""From an agent's own log to a transcript."""

from collections.abc import Callable
from importlib import import_module
from typing import cast
lazy from importlib.metadata import entry_points

from recorder.model.errors import RecorderError
from recorder.model.transcript import NativeLog, Transcript

Parser = Callable[[NativeLog], Transcript]

# A package that adds an agent names its Parser in this group of entry points, under the agent's `log_format`.
ENTRY_POINTS = "recorder.log_formats"

_MODULES = {
    "opencode": "recorder.agents.opencode.log",
    "codex": "recorder.agents.codex.log",
    "claude": "recorder.agents.claude.log",
    "gemini": "recorder.agents.gemini.log",
    "cline": "recorder.agents.cline.log",
    "aider": "recorder.agents.aider.log",
    "pi": "recorder.agents.pi.log",
    "atif": "recorder.agents.atif_log",
    "live": "recorder.agents.live_log",
}


def parse_log(log_format: str, log: NativeLog) -> Transcript:
    """Reads whatever is there: the log may be empty, still growing, or cut short by a kill."""
    transcript = _parser(log_format)(log)
    if transcript.unknown_records:
        counts = ", ".join(f"{name} ({n})" for name, n in sorted(transcript.unknown_records.items())[:10])
        transcript.notes.append(f"Records of unknown types are kept in the log but not shown: {counts}.")
    return transcript


def _parser(log_format: str) -> Parser:
    if log_format in _MODULES:
        return cast(Parser, import_module(_MODULES[log_format]).parse)
    for entry_point in entry_points(group=ENTRY_POINTS, name=log_format):
        return cast(Parser, entry_point.load())
    raise RecorderError(
        f"Nothing here reads logs of the format {log_format!r}. Install the package that adds its agent."
    )
