"""The log of a live session: one or more of a CLI's own conversations, of which only the recorded part counts.

A person may resume an old conversation, or start several, without leaving the CLI.
"""

import json
from collections.abc import Iterable

from recorder.agents.logs import parse_log
from recorder.model.transcript import NativeLog, Step, Transcript

LOG_FORMAT = "live"
_HEADER = "live.json"


def pack(log_format: str, since: float, conversations: dict[str, NativeLog]) -> NativeLog:
    parts = {f"{key}/{name}": data for key, log in conversations.items() for name, data in log.items()}
    return {_HEADER: json.dumps({"format": log_format, "since": since}).encode(), **parts}


def parse(log: NativeLog) -> Transcript:
    if _HEADER not in log:
        return Transcript()
    header = json.loads(log[_HEADER])
    conversations: dict[str, NativeLog] = {}
    for path, data in log.items():
        key, _, name = path.partition("/")
        if name and data:
            conversations.setdefault(key, {})[name] = data
    return _joined(parse_since(header["format"], each, header["since"]) for each in conversations.values())


def parse_since(log_format: str, log: NativeLog, since: float) -> Transcript:
    transcript = parse_log(log_format, log)
    times = [step.started_s for step in transcript.steps]
    if any(at_s and at_s < since for at_s in times):  # it was resumed
        first = next((index for index, at_s in enumerate(times) if at_s and at_s >= since), len(times))
        transcript.steps = transcript.steps[first:]
        transcript.requests = [each for each in transcript.requests if each.at_s and each.at_s >= since]
    return transcript


def _joined(transcripts: Iterable[Transcript]) -> Transcript:
    ordered = sorted((each for each in transcripts if each.steps), key=lambda each: each.steps[0].started_s or 0)
    if len(ordered) <= 1:
        return ordered[0] if ordered else Transcript()
    turns = sorted((turn for each in ordered for turn in _turns(each)), key=lambda turn: turn[0].started_s or 0)
    return ordered[0].model_copy(
        update={
            "steps": [step for turn in turns for step in turn],
            "requests": [request for each in ordered for request in each.requests],
            "notes": list(dict.fromkeys(note for each in ordered for note in each.notes)),
            "answered": ordered[-1].answered,
            "cut_off": ordered[-1].cut_off,
        }
    )


def _turns(transcript: Transcript) -> list[list[Step]]:
    turns: list[list[Step]] = []
    for step in transcript.steps:
        if not turns or (step.kind == "prompt" and not step.subagent):
            turns.append([])
        turns[-1].append(step)
    return turns
