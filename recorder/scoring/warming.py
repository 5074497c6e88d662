"""What scoring needs whatever the agent does, made while the agent is still at work."""

from contextlib import suppress

from recorder.model.errors import RecorderError
from recorder.model.score import FlaggedLine, Score
from recorder.model.session import Session
from recorder.model.task import Check
from recorder.scoring.checks.matching import path_matcher
from recorder.scoring.kit import Kit
from recorder.tasks.stored import StoredTask


def warm_up(kit: Kit, session: Session, task: StoredTask) -> None:
    """What fails here fails again in the check that needs it, and is reported there."""
    kinds = {check.kind for check in task.task.checks}
    for model in (Check, Score, FlaggedLine):
        model.model_rebuild()
    if kinds & {"scope", "forbid", "require"}:
        path_matcher(("**",))
    with suppress(RecorderError, OSError):
        if "run" in kinds and session.setting.sandbox != "container":
            _ = kit.tools_version
            kit.task_files(task).reset()
            with kit.sandbox(session).restore(session.setting, {}):  # the sandbox keeps the folder for its next use
                pass
