"""What a session, a turn or a step changed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby

from recorder.model.files import Change
from recorder.model.session import Session
from recorder.store import Store
from recorder.store.changes import read_changes
from recorder.store.steps import read_steps
from recorder.workspace.diff import FileDiff, described_diff, file_diff
from recorder.workspace.history import NetChange, changes_until, net_changes, require_step


def session_diff(store: Store, session: Session, *, turn: int | None = None) -> Iterator[FileDiff]:
    """The agent's work from the start to the end, or to the end of a turn. Without snapshots: the edits it described."""
    if session.setting.snapshots:
        return (file_diff(store, change) for change in agents_work(changes_until(store, session, turn=turn)))
    steps = session.steps or read_steps(store, session.id)
    done = (step for step in steps if step.ok is not False and (turn is None or step.turn <= turn))
    return (described_diff(edit) for step in done for edit in step.edits)


def step_diff(store: Store, session: Session, step: int) -> list[FileDiff]:
    require_step(store, session, step)
    if session.setting.snapshots:
        return [file_diff(store, change) for change in work_by_step(read_changes(store, session.id)).get(step, [])]
    steps = session.steps or read_steps(store, session.id)
    return [described_diff(edit) for one in steps if one.n == step and one.ok is not False for edit in one.edits]


def work_by_step(changes: Iterable[Change]) -> dict[int, list[NetChange]]:
    """A person's edits are here too, on steps whose attribution says so."""
    by_step = defaultdict(list)
    for change in changes:
        if change.shown:
            by_step[change.step].append(change)
    return {step: net_changes(made) for step, made in by_step.items()}


def agents_work(changes: Iterable[Change]) -> list[NetChange]:
    """Where a person edited a file between two of the agent's edits, that file appears once for each."""
    by_path = defaultdict(list)
    for change in changes:
        if change.shown:
            by_path[change.path].append(change)
    return [
        net
        for path in sorted(by_path)
        for by_person, run in groupby(by_path[path], key=lambda change: change.by_person)
        if not by_person
        for net in net_changes(run)
    ]
