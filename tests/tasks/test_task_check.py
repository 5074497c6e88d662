import os
from pathlib import Path

import pytest

from recorder.running.task_check import check_task
from recorder.tasks.loading import load_task
from tests.support import recorder, recorder_json, refusal, write_files

DONE = "[[checks]]\nname = 'done'\nrun = 'test -f done'\n"


def test_a_new_task_is_sound_and_checking_stores_nothing(tmp_path):
    recorder("task", "new", tmp_path / "mine")
    assert recorder("task", "check", tmp_path / "mine").stdout.startswith("mine: sound")
    assert not Path(os.environ["RECORDER_DB"]).exists()
    assert "not an empty folder" in refusal("task", "new", tmp_path / "mine")


def test_one_unsound_task_does_not_hide_the_others(tmp_path):
    write_files(tmp_path / "a", {"instruction.md": "Go.", "task.toml": "workspace.setup = 'echo no disk; exit 3'"})
    write_files(tmp_path / "b", {"instruction.md": "Go.", "task.toml": DONE, "solution/solve.sh": "touch done"})
    broken, sound = recorder_json("task", "check", tmp_path, status=1)
    assert "no disk" in broken["problems"][0] and not broken["sound"]
    assert sound["sound"] and (sound["nop"]["done"]["value"], sound["oracle"]["done"]["value"]) == (0, 1)


@pytest.mark.parametrize(
    ("toml", "solution", "expected"),
    [
        ("", "true", "no required check"),
        (DONE, None, "no solution"),
        (DONE, "true", "'done' fails on the solution"),
        (DONE, "touch done\r\n", "solve.sh has CRLF line endings"),
        (DONE, "touch done; echo oops; exit 1", "script fails in turn 1: oops"),
        ("[[checks]]\nname = 'lax'\nrun = 'true'", "true", "Doing nothing passes"),
        (DONE + "[[checks]]\nname = 'bad'\nforbid = '('", "touch done", "'bad' gives no verdict on the solution"),
    ],
)
def test_what_makes_a_task_unsound(tmp_path, toml, solution, expected):
    files = {"instruction.md": "Go.", "task.toml": toml, **({"solution/solve.sh": solution} if solution else {})}
    report = check_task(load_task(write_files(tmp_path, files)), repeats=1)
    assert not report.sound and expected in " ".join(report.problems)


def test_a_check_that_changes_its_mind_is_caught(tmp_path):
    """Both runs leave the same files, so a reused score would hide it."""
    coin = "[[checks]]\nname = 'coin'\npython = 'tests/coin.py:toss'"
    toss = "import random\n\ndef toss(session):\n    return random.random()\n"
    once = (
        f"[[checks]]\nname = 'once'\nrun = 'mkdir {tmp_path}/nop || mkdir {tmp_path}/again || mkdir {tmp_path}/third'"
    )
    files = {"instruction.md": "Go.", "task.toml": f"{coin}\n{once}", "tests/coin.py": toss, "solution/solve.sh": ""}
    problems = " ".join(check_task(load_task(write_files(tmp_path / "task", files)), no_sandbox=True).problems)
    assert "'coin' is not repeatable" in problems and "'once' is not repeatable" in problems
