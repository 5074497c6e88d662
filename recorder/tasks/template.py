"""A small task that works as it stands, to be edited into one's own."""

from pathlib import Path

from recorder.model.task import Task
from recorder.tasks.loading import INSTRUCTION, TASK_FILE, load_task
from recorder.workspace.restore import require_empty_folder

TEMPLATE = {
    INSTRUCTION: 'Have `greet` in @greet.py return "Hello, stranger!" when the name is empty.\n',
    TASK_FILE: r"""[metadata]
tags = []

[agent]
timeout_sec = 600  # for each turn
max_corrections = 1

# To start from a repository, delete the workspace/ folder and fill this in.
# [workspace]
# git = "../my-project"
# commit = "HEAD"
# setup = "npm ci"

# Follow-up prompts, in the same conversation. solution/solve-2.sh solves the second turn.
# [[turns]]
# prompt = "Now do the same for farewells."

# A command in the workspace as the agent left it; exit 0 passes. The agent never sees tests/, which is at $TESTS,
# and a correction tells it only what was written to $FEEDBACK.
[[checks]]
name = "greets"
run = 'PYTHONPATH=. python3 "$TESTS/check.py" 2>"$FEEDBACK"'
correction = "That is not right yet:\n{feedback}"

# Where changes may fall. With `required = false` a check is reported, but no part of the outcome.
[[checks]]
name = "in-scope"
scope = ["greet.py"]
""",
    "workspace/greet.py": 'def greet(name):\n    return f"Hello, {name}!"\n',
    "tests/check.py": """import sys

from greet import greet

sys.tracebacklimit = 0  # only the message goes into the correction
assert greet("") == "Hello, stranger!", f"An empty name gives {greet('')!r}."
assert greet("Ada") == "Hello, Ada!", "Other names have changed."
""",
    "solution/solve.sh": """# Run in the workspace by the agent `oracle`, to prove that the task can be passed.
cat > greet.py <<'END'
def greet(name):
    return f"Hello, {name or 'stranger'}!"
END
""",
}


def new_task(folder: Path | str) -> Task:
    require_empty_folder(folder := Path(folder))
    for name, text in TEMPLATE.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return load_task(folder)
