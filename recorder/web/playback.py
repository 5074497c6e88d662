"""A session's terminal for the page, and the times that tie it to the steps."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from markupsafe import Markup

from recorder.model.figures import size
from recorder.model.session import Session
from recorder.model.terminal import Event
from recorder.model.transcript import Step
from recorder.sharing.cast import cast_lines, playback_events, playback_times, shows_steps
from recorder.store import Store
from recorder.store.terminal import terminal_extent
from recorder.web.markup import packed
from recorder.web.templating import has_player
from recorder.web.waterfall import Waterfall

MAX_TERMINAL_BYTES = 50_000_000  # a browser holds all of a recording in memory
MAX_DRAWN_STEPS = 2_000  # a terminal drawn from the log only repeats the transcript
PAUSE_S = 2  # a longer silence can be skipped
DRAWN_WITHIN_S = 0.25  # a terminal shows a step a little after the log says that it ended


class Playback(NamedTuple):
    cast: Markup | None  # packed
    remark: str  # what a reader should know about the terminal, or why there is none
    times: dict[str, Any]  # for the page's script


def playback(store: Store, session: Session, axis: Waterfall | None) -> Playback:
    drawn = bool(session.steps) and shows_steps(store, session)
    starts = playback_times(session.steps) if drawn else [step.started_s for step in session.steps]
    times = _times(session.steps, starts, axis)
    if reason := _why_no_terminal(store, session, drawn):
        return Playback(None, f"No terminal pane: {reason}", times)
    events = _noting_pauses(playback_events(store, session, raw=not drawn), times["pauses"])
    unmarked = session.model_copy(update={"steps": []})  # the page has its own timeline
    cast = packed(cast_lines(unmarked, events, drawing_only=not drawn))
    return Playback(cast, "Drawn from the agent's log" if drawn else "", times)


def _noting_pauses(events: Iterable[Event], pauses: list[tuple[float, float]]) -> Iterator[Event]:
    latest = 0.0
    for event in events:
        if event.at_s - latest > PAUSE_S:
            pauses.append((round(latest, 3), round(event.at_s, 3)))
        latest = max(latest, event.at_s)
        yield event


def _why_no_terminal(store: Store, session: Session, drawn: bool) -> str | None:
    if not has_player():
        return "asciinema-player was not fetched when recorder was installed. Install it again where npm works."
    if drawn:
        too_many = len(session.steps) > MAX_DRAWN_STEPS
        return f"there is only a log, of more than {MAX_DRAWN_STEPS:,} steps." if too_many else None
    recorded = terminal_extent(store, session.id)[0]
    if recorded > MAX_TERMINAL_BYTES:
        return f"{size(recorded)} is too much for a browser. Play it with: recorder replay {session.short_id}"
    return None if recorded else "nothing was printed, or it was left out."


def _times(steps: Sequence[Step], starts: Sequence[float | None], axis: Waterfall | None) -> dict[str, Any]:
    timed = [(step, max(at_s, 0)) for step, at_s in zip(steps, starts, strict=True) if at_s is not None]
    rows = []
    for (step, began), following in zip(timed, [*(at_s for _, at_s in timed[1:]), float("inf")], strict=False):
        shown = max(began, min(began + (step.duration_s or 0) + DRAWN_WITHIN_S, following - 0.001))
        place = axis.share(span.began) if axis and (span := axis.spans.get(step.n)) else 0
        rows.append((step.n, round(began, 4), round(shown + 0.0001, 4), place))
    return {"steps": rows, "pauses": [], "seconds": axis.total_s if axis else 1}
