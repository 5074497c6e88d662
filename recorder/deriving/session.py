"""Bring all that is derived about a session up to date with its evidence."""

from collections.abc import Sequence
from functools import cache

from recorder.deriving.attribution import attribute
from recorder.deriving.measures import measure
from recorder.deriving.steps import steps_from_transcript, steps_without_log
from recorder.model.figures import some
from recorder.model.files import Change
from recorder.model.session import Session
from recorder.model.transcript import Transcript, Usage
from recorder.store import Store
from recorder.store.changes import read_changes, save_attribution
from recorder.store.logs import read_log
from recorder.store.sessions import save_session
from recorder.store.steps import read_steps, save_steps
from recorder.workspace.diff import described_diff, file_diff, shown_path, summarize
from recorder.workspace.history import net_changes
from recorder.workspace.ignores import IgnoreMatcher
from recorder.workspace.session_diff import agents_work, work_by_step
lazy from recorder.agents.logs import parse_log
lazy from recorder.agents.prices import priced

IGNORED_EDITS_NOTE = "Ignored files that were already there were changed: "


def derive_session(store: Store, session: Session, transcript: Transcript | None = None) -> Session:
    """Fill in and save the session's steps, files, usage and measures. Pass `transcript` if its log was just parsed."""
    transcript = transcript or stored_transcript(store, session)
    stored_steps = read_steps(store, session.id)
    if transcript:
        _take_transcript(session, transcript)
    elif session.imported:  # it came with its steps but without the log behind them
        session.steps = session.steps or [step.model_copy() for step in stored_steps]
    else:
        session.steps = steps_without_log(store, session)

    recorded = read_changes(store, session.id)
    changes = attribute(_mark_shown(session, recorded), session.steps)
    if session.setting.snapshots:
        _take_changes(store, session, changes)
    else:
        _take_described_edits(session)
    from_log = {"usage_by_turn": session.measures.usage_by_turn, "cut_off": session.measures.cut_off}
    session.measures = measure(session).model_copy(update=from_log)

    with store.writing():
        save_session(store, session)
        if session.steps != stored_steps:
            save_steps(store, session.id, session.steps)
        if changes != recorded:
            save_attribution(store, session.id, changes)
    return session


def stored_transcript(store: Store, session: Session) -> Transcript | None:
    if session.setting.log_format and (log := read_log(store, session.id)):
        return parse_log(session.setting.log_format, log)
    return None


def _take_transcript(session: Session, transcript: Transcript) -> None:
    session.steps = steps_from_transcript(session, transcript)
    session.model = session.model or transcript.model
    session.agent_version = transcript.agent_version or session.agent_version
    session.native_id = transcript.native_id or session.native_id
    session.prompt = session.prompt or next((step.text for step in session.steps if step.kind == "prompt"), None)
    if transcript.requests or not session.imported:  # an import may have brought totals that its log lacks
        session.usage = priced(transcript.requests, session.model)
    if session.origin == "rerun":  # its replies came from a tape
        session.usage.cost_usd, session.usage.cost_source = 0.0, "tape"
    session.notes = list(dict.fromkeys(session.notes + transcript.notes))
    session.measures.usage_by_turn = _usage_by_turn(session, transcript)
    session.measures.cut_off = transcript.cut_off


def _usage_by_turn(session: Session, transcript: Transcript) -> list[Usage]:
    ends = [session.started_at.timestamp() + following.started_s for following in session.turns[1:]]
    if any(request.at_s is None for request in transcript.requests):
        return [Usage() for _ in ends]
    return [priced([r for r in transcript.requests if (r.at_s or 0) < end], session.model) for end in ends]


def _mark_shown(session: Session, changes: Sequence[Change]) -> list[Change]:
    if not changes:
        return []
    matcher = IgnoreMatcher(session.setting.ignores, session.setting.housekeeping)
    return [change._replace(shown=not matcher.ignored(change.path)) for change in changes]


def _take_changes(store: Store, session: Session, changes: Sequence[Change]) -> None:
    summary_of = cache(lambda change: file_diff(store, change).summary)  # most files are changed by one step only
    session.files = summarize(map(summary_of, agents_work(changes)))
    by_step = work_by_step(changes)
    for step in session.steps:
        step.files = summarize(map(summary_of, by_step.get(step.n, [])))
    session.notes = [note for note in session.notes if not note.startswith(IGNORED_EDITS_NOTE)]
    if edited := edited_ignored_files(session, changes):
        session.notes.append(f"{IGNORED_EDITS_NOTE}{some(edited)}.")


def edited_ignored_files(session: Session, changes: Sequence[Change]) -> list[str]:
    """Such as a patched dependency. Git's files, tools' caches and the CLI's own files change as a matter of course."""
    matcher = IgnoreMatcher(session.setting.ignores, session.setting.housekeeping)
    hidden = net_changes(change for change in changes if not change.shown)
    return [shown_path(path) for path, before, _ in hidden if before and not matcher.is_routine(path)]


def _take_described_edits(session: Session) -> None:
    summaries = []
    for step in session.steps:
        if step.edits and step.ok is not False:
            own = [described_diff(edit).summary for edit in step.edits]
            step.files, step.attribution = summarize(own), "described"
            summaries += own
    session.files = summarize(summaries)
