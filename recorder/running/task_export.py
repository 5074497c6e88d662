"""Write one of our tasks in Harbor's layout."""

import json
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import tomli_w

from recorder.model.errors import RecorderError
from recorder.model.files import Tree
from recorder.model.task import Check, Task, solution_scripts
from recorder.running.preparing import prepare_task
from recorder.running.task_check import throwaway_store
from recorder.sandbox.bubblewrap import WORKDIR
from recorder.sandbox.container.image import files_under
from recorder.scoring.scorer import due_turn
from recorder.store import Store
from recorder.store.trees import read_tree
from recorder.workspace.restore import require_empty_folder, write_entries

BASE_IMAGE = "python:3.15-bookworm"  # has Python, git and bash
_SLACK_S = 60  # for copying the workspace around the checks
# Here each check gets a copy of the workspace of its own; there, the files are put back after each.
_VERIFIER = f"""\
#!/bin/bash
export TESTS=/tests/task FEEDBACK=/logs/verifier/feedback.txt
cd {WORKDIR} && saved=$(mktemp -d) && cp -a . "$saved" || exit 1
reward=1
check() {{  # its name, whether it is required, its seconds, its command
  : >"$FEEDBACK"
  if timeout "$3" sh -c "$4" </dev/null; then echo "$1: passed"; else echo "$1: failed"; [ "$2" = no ] || reward=0; fi
  cat "$FEEDBACK"
  find . -mindepth 1 -delete && cp -a "$saved/." . || exit 1
}}
"""


def export_task(task: Task, folder: Path | str, *, image: str = BASE_IMAGE) -> list[str]:
    """Returns a sentence for each thing that Harbor will do otherwise."""
    folder = Path(folder)
    if task.environment:
        raise RecorderError(f"{task.name} is a container task already. Give Harbor its folder.")
    if not any(check.run and check.required for check in task.checks):
        raise RecorderError(f"{task.name} has no required `run` check, so Harbor would pass any agent. Add one.")
    require_empty_folder(folder)
    with throwaway_store() as store:
        without_setup = task.model_copy(update={"start": task.start.model_copy(update={"setup": None})})
        setting = prepare_task(store, without_setup).setting
        assert setting.start_tree and setting.task_files
        own = read_tree(store, setting.task_files)
        _write_tree(store, read_tree(store, setting.start_tree), folder / "environment" / "workspace")
        _write_tree(store, files_under(own, "tests"), folder / "tests" / "task")
        for turn in range(1, len(task.prompts) + 1):
            _write_turn(store, task, turn, own, folder / "steps" / f"turn-{turn}" if task.prompts[1:] else folder)
    setup = [f"RUN {json.dumps(['sh', '-c', task.start.setup])}"] if task.start.setup else []
    dockerfile = [f"FROM {image}", f"WORKDIR {WORKDIR}", "COPY workspace/ ./", *setup, ""]
    _write(folder / "environment" / "Dockerfile", "\n".join(dockerfile))
    _write(folder / "task.toml", tomli_w.dumps(_task_file(task)))
    return list(_differences(task))


def _write_turn(store: Store, task: Task, turn: int, own: Tree, folder: Path) -> None:
    _write(folder / "instruction.md", task.prompts[turn - 1] + "\n")
    calls = (
        shlex.join(["check", check.name, "yes" if check.required else "no", f"{check.timeout_sec:g}", check.run or ""])
        for check in _commands(task, turn)
    )
    _write(folder / "tests" / "test.sh", _VERIFIER + "\n".join([*calls, 'echo "$reward" >/logs/verifier/reward.txt\n']))
    if solution := files_under(own, "solution"):
        _write_tree(store, solution, folder / "solution" / "task")
        script = next((name for name in solution_scripts(turn) if name in solution), None)
        _write(folder / "solution" / "solve.sh", "#!/bin/bash\n" + f"bash /solution/task/{script}\n" * bool(script))


def _commands(task: Task, turn: int) -> Sequence[Check]:
    return [check for check in task.checks if check.run and due_turn(check, task) == turn]


def _task_file(task: Task) -> dict[str, Any]:
    turns = range(1, len(task.prompts) + 1)
    needed_s = {turn: sum(check.timeout_sec for check in _commands(task, turn)) + _SLACK_S for turn in turns}
    file: dict[str, Any] = {
        "schema_version": "1.4",
        "metadata": task.model_dump(include={"description", "tags", "held_out", "ranked"}, exclude_defaults=True),
        "agent": {"timeout_sec": task.timeout_sec},
        "verifier": {"timeout_sec": max(needed_s.values())},
    }
    if task.prompts[1:]:  # every turn must pass, as here
        file["multi_step_reward_strategy"] = "final"
        # Harbor gives a step's verifier 600 s, whatever the task's own table says.
        file["steps"] = [
            {"name": f"turn-{turn}", "min_reward": 1, "verifier": {"timeout_sec": needed_s[turn]}} for turn in turns
        ]
    return file


def _differences(task: Task) -> Iterator[str]:
    if lost := [f"{check.name} ({check.kind})" for check in task.checks if not check.run]:
        yield f"Harbor runs only commands, so these checks are left out: {', '.join(lost)}."
    if task.max_corrections:
        yield "Harbor sends no corrections, so its reward is that of a first try."
    if task.max_steps:
        yield "Harbor sets no limit on an agent's steps, so max_steps is left out."
    if task.prompts[1:]:
        yield "Each turn is a step, which Harbor starts as a new conversation unless the agent has resume_trajectory."


def _write_tree(store: Store, tree: Tree, folder: Path) -> None:
    folder.mkdir(parents=True)
    write_entries(store, tree, folder)


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    if path.suffix == ".sh":
        path.chmod(0o755)
