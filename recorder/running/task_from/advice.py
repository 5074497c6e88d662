"""What is left for the person to do in a task that was made of a session."""

from recorder.model.figures import some
from recorder.running.task_from.history import History
from recorder.running.task_from.ignored import Ignored
from recorder.tasks.loading import INSTRUCTION, TASK_FILE


def advice_on(history: History, ignored: Ignored, *, has_check: bool, redacted: bool) -> list[str]:
    session, first = history.session, history.exchanges[0]
    ran_commands = any(step.tool_kind == "shell" for step in session.steps)
    advice = {
        f"Write the prompt in {INSTRUCTION}: the session has none.": not first.prompt,
        f"See that {INSTRUCTION} stands alone: the turns before it are gone.": first.turn > 1,
        "See that the later prompts make sense whatever an agent answers to the earlier ones.": history.exchanges[1:],
        f"See that the prompts ask for your own edits, which are part of the answer: {some(history.by_person)}.": (
            history.by_person
        ),
        "See that the prompts name all that the hidden tests rely on, such as new functions.": (
            history.hidden_tests.keys() & history.changed
        ),
        "Look over workspace/: it is a commit, so it lacks what was uncommitted at the time.": (
            not session.setting.start_tree
        ),
        "Add an environment: the session ran in a container, and the task has only its working folder.": (
            session.setting.sandbox == "container"
        ),
        "Write the solution: the session changed no files.": not history.changed,
        "Look over solution/: the session did not pass.": session.outcome in ("failed", "error"),
        f"Add to solution/ the edits that do not fit that commit: {some(history.misfits)}.": history.misfits,
        "Add to solution/ whatever shell commands changed: the log describes only edits.": (
            ran_commands and not session.setting.snapshots
        ),
        f"Have the solution install the dependencies that it adds to {some(ignored.changed_lists)}.": (
            ignored.changed_lists
        ),
        f"If the task needs them, make these in `setup`, since they are left out: {some(ignored.unmade)}.": (
            ignored.unmade
        ),
        f"Add a check to {TASK_FILE} that fails before the change and passes after it.": not has_check,
        "Look over the files from which secrets were removed. If they were only test data, use --no-redact.": redacted,
    }
    return [text for text, applies in advice.items() if applies]
