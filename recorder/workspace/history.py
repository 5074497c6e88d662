"""From a session's changes to the state of its workspace at some point."""

from collections.abc import Iterable
from typing import NamedTuple

from recorder.model.errors import RecorderError
from recorder.model.files import Change, Entry, Overlay, Tree
from recorder.model.session import Session
from recorder.store import Store
from recorder.store.changes import read_changes
from recorder.store.steps import count_steps
from recorder.store.trees import read_tree


class NetChange(NamedTuple):
    path: str
    before: Entry | None
    after: Entry | None


def changes_until(store: Store, session: Session, *, step: int | None = None, turn: int | None = None) -> list[Change]:
    """Up to the end of that step or turn; step 0 is the start."""
    if step is not None:
        require_step(store, session, step)
    return [
        change
        for change in read_changes(store, session.id)
        if (step is None or 0 < change.step <= step) and (turn is None or change.turn <= turn)
    ]


def require_step(store: Store, session: Session, step: int) -> None:
    last = len(session.steps) or count_steps(store, session.id)
    if not 0 <= step <= last:
        raise RecorderError(
            f"Session {session.short_id} has no step {step}; its last is {last}. See: recorder show {session.short_id}"
        )


def overlay_of(changes: Iterable[Change]) -> Overlay:
    """In the order in which the paths were last changed."""
    overlay: Overlay = {}
    for change in changes:
        overlay.pop(change.path, None)
        overlay[change.path] = change.after
    return overlay


def net_changes(changes: Iterable[Change]) -> list[NetChange]:
    """By path, for files and links only. What was changed and changed back is left out."""
    net: dict[str, NetChange] = {}
    for change in changes:
        before = net[change.path].before if change.path in net else _file(change.before)
        net[change.path] = NetChange(change.path, before, _file(change.after))
    return sorted((change for change in net.values() if change.before != change.after), key=lambda c: c.path)


def _file(entry: Entry | None) -> Entry | None:
    return None if entry is None or entry.is_directory else entry


def start_tree_of(session: Session) -> str:
    if session.setting.start_tree is None:
        remedy = (
            "Ask its author to share it with --with-workspace."
            if session.setting.snapshots
            else "Sessions made by `recorder run` or `recorder record` have them."
        )
        raise RecorderError(f"Session {session.short_id} has no snapshot of its starting files. {remedy}")
    return session.setting.start_tree


def tree_at(store: Store, session: Session, *, step: int | None = None, turn: int | None = None) -> Tree:
    """The whole workspace: at the end, or after that step or turn."""
    tree = {
        **read_tree(store, start_tree_of(session)),
        **overlay_of(changes_until(store, session, step=step, turn=turn)),
    }
    return {path: entry for path, entry in tree.items() if entry}
