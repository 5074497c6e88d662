"""The checks and the files of an imported session are a stranger's code."""

from recorder.model.session import Session
from recorder.model.task import Check
from recorder.tasks.stored import StoredTask

NEEDS_TRUST = "Scoring would run code that came with an imported session. If you trust its author, pass --trust."


def came_by_import(session: Session, task: StoredTask | None) -> bool:
    return session.imported and task is not None and task.spec == session.setting.task_spec


def needs_trust(check: Check, session: Session, task: StoredTask | None) -> bool:
    """What can be told beforehand. A Python check of one's own needs it too, if it turns out to use the files."""
    if check.python:
        return came_by_import(session, task)
    return bool((check.run or check.verifier) and session.imported and session.setting.start_tree)
