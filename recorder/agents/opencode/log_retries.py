"""Requests that Opencode tried again. Its database has only the last failure; its diagnostic log has each one."""

import re
from collections import defaultdict

from recorder.agents.parsing.conversation import Failure
from recorder.agents.parsing.json_text import load_json
from recorder.agents.parsing.values import string, unix_time
from recorder.model.transcript import Step

DIAGNOSTICS = "opencode.log"

_FIELD = re.compile(r'(?<!\S)([\w.]+)=("(?:[^"\\]|\\.)*+"|\S*)')


def failed_requests(diagnostics: bytes) -> dict[str, list[Failure]]:
    """By session. Side requests, such as the one for a title, are marked small."""
    failures = defaultdict(list)
    for line in diagnostics.decode(errors="replace").split("\n"):
        fields = {name: string(load_json(value)) if value[:1] == '"' else value for name, value in _FIELD.findall(line)}
        text = fields.get("error.error") or fields.get("error")
        if text and fields.get("small") == "false" and "abort" not in text.lower():
            failures[fields.get("session.id", "")].append(Failure(text, unix_time(fields.get("timestamp"))))
    return failures


def retries(failures: list[Failure], steps: list[Step]) -> list[Failure]:
    """Without the last failure before each error that the database has too."""
    kept = list(failures)
    for step in steps:
        if step.kind == "error":
            same = [failure for failure in kept if 0 <= (step.started_s or 0) - (failure.at_s or 0) + 0.01 < 10]
            if same:
                kept.remove(same[-1])
    return kept
