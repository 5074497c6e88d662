"""Every built-in task, through the real `recorder run`."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from recorder.model.errors import RecorderError
from recorder.tasks.loading import builtin_task_names, find_tasks
from recorder.traffic.scripts import load_script
from tests.support import ROOT, recorder, recorder_json

TASKS = find_tasks(builtin_task_names())
WITH_BOTH_SCRIPTS = [task for task in TASKS if task.name != "project-card"]  # the demo's test plays its three


def player(folder, name):
    """The table of recorder.toml for an agent that plays that script of each task."""
    actions = {
        prompt: [action.model_dump() for action in turn.actions]
        for task in WITH_BOTH_SCRIPTS
        for prompt, turn in zip(task.prompts, load_script(task.folder, f"scripted/{name}").turns, strict=True)
    }
    (folder / f"{name}.json").write_text(json.dumps(actions))
    program = shutil.copy(Path(__file__).with_name("play_script.py"), folder)
    return f"[agents.{name}]\ncommand = {json.dumps([sys.executable, program, str(folder / f'{name}.json')])}\n"


def test_each_solution_passes_and_doing_nothing_fails():
    sessions = recorder_json("run", ROOT / "tasks", "-a", "nop", "-a", "oracle")
    outcomes = {(session["task"], session["agent"]): (session["outcome"], session["cause"]) for session in sessions}
    assert outcomes == {
        **{(task.name, "nop"): ("failed", "checks") for task in TASKS},
        **{(task.name, "oracle"): ("passed", None) for task in TASKS},
    }
    for session in sessions:
        values = {score["value"] for score in session["scores"].values()}
        assert values == {1} if session["agent"] == "oracle" else None not in values, session["scores"]


def test_the_right_script_passes_and_the_plausible_one_is_told_why_it_fails(tmp_path):
    (tmp_path / "recorder.toml").write_text(player(tmp_path, "solves") + player(tmp_path, "wrong"))
    names = [task.name for task in WITH_BOTH_SCRIPTS]
    sessions = recorder_json("run", *names, "-a", "solves", "-a", "wrong", cwd=tmp_path)
    assert len(sessions) == 2 * len(names)
    for session in sessions:
        assert {turn["exit_code"] for turn in session["turns"]} == {0}, session["task"]
        if session["agent"] == "solves":
            assert (session["outcome"], session["corrections"]) == ("passed", 0), session["scores"]
            continue
        assert (session["outcome"], session["cause"]) == ("failed", "checks"), session["task"]
        if session["ranked"]:
            correction = session["turns"][-1]
            assert correction["correction"] and "AssertionError: " in correction["prompt"], correction
            assert "check.py" not in correction["prompt"]


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)
def test_a_task_is_complete_and_survives_a_wheel(task):
    assert task.builtin and task.tags and task.description
    assert any(check.scope for check in task.checks) and any(check.correction for check in task.checks)
    assert task.ranked == (task.name != "draw-svg")
    for path in task.folder.rglob("*"):
        assert not path.name.startswith(".") and not path.is_symlink()
        assert path.is_dir() or not os.access(path, os.X_OK)


def test_tasks_are_listed_and_a_misspelt_name_gets_the_nearest():
    assert "Fix a race" in recorder("task", "list").stdout
    with pytest.raises(RecorderError, match="Did you mean 'project-card'"):
        find_tasks(["project_card"])
