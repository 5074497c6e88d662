"""A session's terminal as an asciicast v2, which every version of asciinema and its player reads."""

import heapq
import json
from collections.abc import Iterable, Iterator

from recorder.model.session import Session
from recorder.model.terminal import Event
from recorder.model.transcript import Step
from recorder.store import Store
from recorder.store.terminal import read_events, terminal_extent
from recorder.terminal.text import DrawingFilter, decoded, plain_text

SHOWN_OUTPUT_LINES = 8


def cast_lines(session: Session, events: Iterable[Event], *, drawing_only: bool = False) -> Iterator[str]:
    """With a marker at each step. `drawing_only` drops the escape codes that are not safe to play on a terminal."""
    header = {
        "version": 2,
        "width": session.setting.columns,
        "height": session.setting.rows,
        "timestamp": int(session.started_at.timestamp()),
        "title": " ".join(filter(None, [session.task, str(session.contender)])),
    }
    yield json.dumps(header) + "\n"
    markers = sorted(
        (max(step.started_s, 0), "m", f"{step.n} {step.tool or step.kind}")
        for step in session.steps
        if step.started_s is not None
    )
    drawing, latest = DrawingFilter(), 0.0
    for at_s, kind, text in heapq.merge(markers, decoded(events), key=lambda event: event[0]):
        latest = max(latest, at_s)
        if drawing_only and kind == "o":
            text = drawing.feed(text)
        yield json.dumps([round(latest, 6), kind, text], ensure_ascii=False) + "\n"


def playback_events(store: Store, session: Session, *, raw: bool = False) -> Iterator[Event]:
    """The terminal as recorded; where that shows little or was not kept, the steps at their recorded times."""
    if raw or not (session.setting.raw_terminal or terminal_extent(store, session.id)[0] == 0):
        return read_events(store, session.id)
    return iter(sorted(_rendered(session.steps), key=lambda event: event.at_s))


def _rendered(steps: Iterable[Step]) -> Iterator[Event]:
    at_s = 0.0
    for step in steps:
        at_s = at_s + 1 if step.started_s is None else max(step.started_s, at_s)
        indent = "    " if step.subagent else ""
        colour, mark = {"prompt": ("1;36", "> "), "reasoning": ("2;3", ""), "error": ("31", "! ")}.get(
            step.kind, ("0", "")
        )
        if step.kind == "tool":
            colour, mark = "1", f"● {step.tool}  "
        yield _lines(at_s, colour, indent, f"\n{mark}{step.text}")
        if step.kind == "tool":
            lines = (step.output or "").strip().splitlines()
            more = [f"… {len(lines) - SHOWN_OUTPUT_LINES} more lines"] * (len(lines) > SHOWN_OUTPUT_LINES)
            files = [f"{file.path} +{file.added} -{file.removed}" for file in step.files]
            result = "\n".join([*(line[:400] for line in lines[:SHOWN_OUTPUT_LINES]), *more, *files])
            yield _lines(at_s + (step.duration_s or 0), "31" if step.ok is False else "2", f"{indent}  ", result)


def _lines(at_s: float, colour: str, indent: str, text: str) -> Event:
    body = "".join(f"{indent}{line}\r\n" for line in plain_text(text).splitlines())
    return Event(at_s, "o", f"\x1b[{colour}m{body}\x1b[0m".encode())
