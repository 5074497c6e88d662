"""A session's terminal as an asciicast v2, which every version of asciinema and its player reads."""

import heapq
import json
from collections.abc import Iterable, Iterator

from pydantic_core import to_json

from recorder.model.figures import counted
from recorder.model.session import Session
from recorder.model.terminal import Event
from recorder.model.transcript import Step
from recorder.store import Store
from recorder.store.terminal import read_events, terminal_extent
from recorder.terminal.text import DrawingFilter, decoded, plain_text

SHOWN_OUTPUT_LINES = 8
_LOOKS = {"prompt": ("1;36", "> "), "reasoning": ("2;3", ""), "error": ("31", "! ")}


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
    times = playback_times(session.steps)
    markers = [
        (at_s, "m", f"{step.n} {step.tool or step.kind}") for step, at_s in zip(session.steps, times, strict=True)
    ]
    drawing, latest = DrawingFilter(), 0.0
    for at_s, kind, text in heapq.merge(markers, decoded(events), key=lambda event: event[0]):
        latest = max(latest, at_s)
        if drawing_only and kind == "o":
            text = drawing.feed(text)
        yield to_json([round(latest, 6), kind, text]).decode() + "\n"  # over twice as quick as json.dumps


def playback_events(store: Store, session: Session, *, raw: bool = False) -> Iterator[Event]:
    """The terminal as recorded; where that shows little or was not kept, the steps at their recorded times."""
    if raw or not shows_steps(store, session):
        return read_events(store, session.id)
    rendered = map(_rendered, session.steps, playback_times(session.steps), strict=True)
    return iter(sorted((event for events in rendered for event in events), key=lambda event: event.at_s))


def shows_steps(store: Store, session: Session) -> bool:
    return session.setting.raw_terminal or terminal_extent(store, session.id)[0] == 0


def playback_times(steps: Iterable[Step]) -> list[float]:
    """When each step is played. Those whose log has no times follow a second apart."""
    times, at_s = [], 0.0
    for step in steps:
        at_s = at_s + 1 if step.started_s is None else max(step.started_s, at_s)
        times.append(at_s)
    return times


def _rendered(step: Step, at_s: float) -> Iterator[Event]:
    indent = "    " if step.subagent else ""
    colour, mark = _LOOKS.get(step.kind, ("0", ""))
    if step.kind != "tool":
        yield _lines(at_s, colour, indent, f"\n{mark}{step.text}")
        return
    yield _lines(at_s, "1", indent, f"\n● {step.tool}  {step.text}")
    output = (step.output or "").strip()
    lines = [line[:400] for line in output.split("\n", SHOWN_OUTPUT_LINES)[:SHOWN_OUTPUT_LINES] if output]
    if (more := output.count("\n") + 1 - SHOWN_OUTPUT_LINES) > 0:
        lines.append(f"… {counted(more, 'more line')}")
    lines += [f"{file.path} +{file.added} -{file.removed}" for file in step.files]
    yield _lines(at_s + (step.duration_s or 0), "31" if step.ok is False else "2", f"{indent}  ", "\n".join(lines))


def _lines(at_s: float, colour: str, indent: str, text: str) -> Event:
    body = "".join(f"{indent}{line}\r\n" for line in plain_text(text).splitlines())
    return Event(at_s, "o", f"\x1b[{colour}m{body}\x1b[0m".encode())
