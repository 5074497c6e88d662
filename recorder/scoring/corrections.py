"""What to tell an agent whose work failed a check."""

from recorder.model.session import Session
from recorder.model.task import Task
from recorder.scoring.scorer import due_turn


def correction_for(session: Session, task: Task) -> str | None:
    """The prompt for the checks that failed after the latest turn, in a session that has just been scored.

    None if none of them has a correction, or if the turn was cut short, by us or by the provider.
    """
    turn = session.turns[-1] if session.turns else None
    if turn is None or turn.stop not in (None, "lingered") or session.cause not in (None, "checks", "check_error"):
        return None
    prompts = []
    for check in task.checks:
        score = session.scores.get(check.name)
        failed = score and score.value is not None and not score.passed
        if score and failed and check.correction and due_turn(check, task) == turn.task_turn:
            prompts.append(check.correction.replace("{feedback}", score.feedback or "").strip())
    return "\n\n".join(dict.fromkeys(filter(None, prompts))) or None
