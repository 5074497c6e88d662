"""A fork starts in the middle of another session's work, and is judged on the whole of it."""

from recorder.model.files import Change
from recorder.model.session import Session
from recorder.scoring.checks.kind import CannotRun
from recorder.store import Store
from recorder.store.sessions import has_session, load_session
from recorder.workspace.history import changes_until


def inherited_changes(store: Store, session: Session) -> list[Change]:
    """What leads from the task's starting files to this session's own."""
    lineage = session.lineage
    if lineage is None:
        return []
    step = lineage.step if session.origin == "fork" else 0  # a rerun starts where its parent did
    if not has_session(store, lineage.parent):
        if step:
            raise CannotRun(f"It needs the session that was forked, {lineage.parent[:8]}, which is not in this store.")
        return []
    parent = load_session(store, lineage.parent, steps=False)
    return inherited_changes(store, parent) + changes_until(store, parent, step=step or 0)
