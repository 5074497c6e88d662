"""What a rerun and a fork both take from their parent: its task, its setting and its prompts."""

from pathlib import Path

from recorder.model.errors import RecorderError
from recorder.model.session import Session
from recorder.model.task import Start, Task
from recorder.running.attempt import Prompt
from recorder.running.preparing import PreparedTask
from recorder.sandbox.container.layers import setting_after
from recorder.store import Store
from recorder.store.changes import read_changes
from recorder.store.sessions import load_session
from recorder.tasks.stored import task_of
from recorder.workspace.history import overlay_of, start_tree_of


def load_parent(store: Store, session_id: str, *, trust: bool) -> Session:
    parent = load_session(store, session_id)
    if parent.status == "running":
        raise RecorderError(f"Session {parent.short_id} is still running. Wait for its end.")
    start_tree_of(parent)
    if parent.imported and not trust:
        raise RecorderError(
            f"Session {parent.short_id} was imported, so the agent would run a stranger's commands. "
            "If you trust its author, pass --trust."
        )
    return parent


def inherited_task(store: Store, parent: Session, start_tree: str) -> PreparedTask:
    """A recording has no task, so it gets one with no checks."""
    setting = setting_after(store, parent.setting, 0).model_copy(update={"start_tree": start_tree, "command": []})
    if stored := task_of(store, parent):
        task = stored.task
    else:
        source = Path(setting.source) if setting.source and not parent.imported else None
        task = Task(name=f"session {parent.short_id}", prompts=[parent.prompt or ""], start=Start(folder=source))
    return PreparedTask(task=task, setting=setting, version=parent.task_version)


def prompts_of(store: Store, session: Session) -> dict[int, Prompt]:
    """By turn. Each comes with the edits that a person made before it, but for a container, which makes its own."""
    changes = [] if session.setting.image else read_changes(store, session.id)
    sent = {turn.n: Prompt(turn.task_turn, turn.prompt, turn.correction) for turn in session.turns}
    prompts = {}
    for step in session.prompt_steps().values():
        edits = overlay_of(change for change in changes if change.by_person and change.step == step.n)
        prompts[step.turn] = sent.get(step.turn, Prompt(step.turn, step.text))._replace(edits=edits)
    return prompts
