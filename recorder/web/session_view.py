"""One session as HTML."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from markupsafe import Markup

from recorder.model.figures import size
from recorder.model.session import Session
from recorder.model.transcript import TOKEN_KINDS, Step
from recorder.sharing.cast import cast_lines, playback_events
from recorder.store import Store
from recorder.store.changes import read_changes
from recorder.store.ratings import list_ratings
from recorder.store.terminal import terminal_extent
from recorder.web.diffs import DiffPainter, ShownDiff, flags_by_path, flags_for_step
from recorder.web.markup import packed
from recorder.web.templating import has_player, render
from recorder.web.waterfall import Waterfall, lane_of, waterfall
from recorder.workspace.diff import FileDiff, described_diff, file_diff
from recorder.workspace.session_diff import session_diff, work_by_step

STEPS_PER_PART = 100
FILES_PER_PART = 10
INLINE_CHARACTERS = 500_000  # of a page; what comes later is packed, so that any page opens at once
HIGHLIGHTED_CHARACTERS = 40_000  # of a session's changes, and as many of its steps' diffs
MAX_TERMINAL_BYTES = 100_000_000  # a browser holds all of a recording in memory
DRAWN_WITHIN_S = 0.25  # a terminal shows a step a little after the log says that it ended

Link = Callable[..., str]  # the viewer's address for a path and its query


class Row(NamedTuple):
    step: Step
    diffs: list[ShownDiff]
    bar: Markup
    correction: bool


class SessionRenderer:
    """Renders the sessions of one page. `link` is given only in the viewer."""

    def __init__(self, store: Store, link: Link | None = None) -> None:
        self.store = store
        self.link = link
        self.needs_player = False
        self._inline_left = INLINE_CHARACTERS

    def render(self, session: Session, *, alone: bool = True) -> Markup:
        live = None
        if self.link and session.status == "running":
            self.needs_player = has_player()  # also if nothing has been printed yet
            live = self.link(f"/sessions/{session.id}/update", seen=progress_of(self.store, session))
        flags = flags_by_path(session.scores)
        totals = list(session_diff(self.store, session))
        painter = DiffPainter(HIGHLIGHTED_CHARACTERS)
        changes = [painter.show(diff, flags.get(diff.path)) for diff in totals]
        axis = waterfall(session.steps)
        rows = list(self._rows(session, totals, axis))
        anchor = "#step=" if alone else f"#session={session.id}&step="
        tokens = [count for kind in TOKEN_KINDS if (count := getattr(session.usage, kind)) is not None]
        calls = [step for step in session.steps if step.kind == "tool"]
        cast, terminal_remark = self._terminal(session)
        return render(
            "session.html",
            session=session,
            steps=[
                self._part(render("steps.html", rows=part, anchor=anchor), part[0].step.n, part[-1].step.n)
                for part in (rows[at : at + STEPS_PER_PART] for at in range(0, len(rows), STEPS_PER_PART))
            ],
            changes=[
                self._part(
                    render("changes.html", diffs=changes[at : at + FILES_PER_PART], first=at),
                    at,
                    at + FILES_PER_PART - 1,
                )
                for at in range(0, len(changes), FILES_PER_PART)
            ],
            files=[shown.summary for shown in changes],
            lanes=axis and axis.lanes(session.steps),
            times=_times(session.steps, axis),
            cast=cast,
            terminal_remark=terminal_remark,
            tokens=sum(tokens) if tokens else None,
            calls=len(calls),
            failed_calls=sum(step.ok is False for step in calls),
            tape=None,
            ratings=list_ratings(self.store, session.id),
            link=self.link,
            live=live,
        )

    def _part(self, html: Markup, first: int, last: int) -> Markup:
        if len(html) <= self._inline_left:
            self._inline_left -= len(html)
            return html
        return Markup(
            '<div class="packed" data-first="%d" data-last="%d"><script type="application/gzip">%s</script></div>'
        ) % (first, last, packed(html))

    def _rows(self, session: Session, totals: Sequence[FileDiff], axis: Waterfall | None) -> Iterator[Row]:
        flags = flags_by_path(session.scores)
        flagged_totals = defaultdict(list)
        for total in totals:
            if total.path in flags:
                flagged_totals[total.path].append(total)
        painter = DiffPainter(HIGHLIGHTED_CHARACTERS)
        corrections = {turn.n for turn in session.turns if turn.correction}
        work = work_by_step(read_changes(self.store, session.id))
        for step in session.steps:
            if session.setting.snapshots:
                diffs = [file_diff(self.store, change) for change in work.get(step.n, [])]
            else:
                diffs = [described_diff(edit) for edit in step.edits if step.ok is not False]
            shown = [
                painter.show(diff, flags_for_step(diff, flagged_totals[diff.path], flags.get(diff.path, {})))
                for diff in diffs
            ]
            correction = step.kind == "prompt" and not step.subagent and step.turn in corrections
            yield Row(step, shown, _bar(step, axis), correction)

    def _terminal(self, session: Session) -> tuple[Markup | None, str]:
        """The packed asciicast, and what a reader should know about it or its absence."""
        recorded = terminal_extent(self.store, session.id)[0]
        if not has_player():
            return None, "No terminal pane: asciinema-player is missing. Install recorder again where npm works."
        if not (recorded or session.steps):
            return None, "Nothing was printed."
        drawn_from_steps = session.setting.raw_terminal or not recorded
        if recorded > MAX_TERMINAL_BYTES and not drawn_from_steps:
            return None, f"No terminal pane: {size(recorded)} is too much for a browser. Try: recorder replay"
        self.needs_player = True
        raw = not session.steps  # as while the first turn runs
        lines = cast_lines(session, playback_events(self.store, session, raw=raw), drawing_only=True)
        return packed("".join(lines)), "Drawn from the agent's log" if drawn_from_steps and not raw else ""


def progress_of(store: Store, session: Session) -> str:
    """Changes whenever a running session has more to show."""
    state = (session.status, session.measures.steps, session.usage, session.files, terminal_extent(store, session.id))
    return hashlib.sha256(repr(state).encode()).hexdigest()[:16]


def _bar(step: Step, axis: Waterfall | None) -> Markup:
    """The step's line of the waterfall: the wait for the model, then the step itself."""
    if not axis or not (span := axis.spans.get(step.n)):
        return Markup()
    asked, began, ended = map(axis.share, span)
    wait = f'<rect class="model" x="{asked}%" width="{began - asked:.1f}%" height="6"/>' if began - asked > 0.1 else ""
    own = f'<rect class="{lane_of(step)}" x="{min(began, 98)}%" width="{max(ended - began, 2):.1f}%" height="6"/>'
    return Markup(f"<svg>{wait}{own}</svg>")


def _times(steps: Sequence[Step], axis: Waterfall | None) -> dict[str, Any]:
    """What the page's script needs to keep the transcript, the waterfall and the terminal together."""
    if axis is None:
        return {"steps": [], "prompts": [], "seconds": 1}
    timed = [(step, max(step.started_s, 0)) for step in steps if step.started_s is not None]
    rows = []
    for (step, began), following in zip(timed, [*(at_s for _, at_s in timed[1:]), float("inf")], strict=True):
        shown = max(began, min(began + (step.duration_s or 0) + DRAWN_WITHIN_S, following - 0.001))
        rows.append((step.n, round(began, 4), round(shown + 0.0001, 4), axis.share(axis.spans[step.n].began)))
    prompts = [(at_s, f"Step {step.n}") for step, at_s in timed if step.kind == "prompt" and not step.subagent]
    return {"steps": rows, "prompts": prompts[1:50], "seconds": axis.total_s}
