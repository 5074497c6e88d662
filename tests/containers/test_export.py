"""Our tasks in Harbor's layout give the verdicts that they give here."""

import tomllib

import pytest

from tests.containers.support import BASE, run
from tests.support import recorder, refusal, shell_agents, write_files

TWO_TURNS = """
[workspace]
setup = "echo ready > prepared"
[[turns]]
prompt = "Now b."
[[checks]]
name = "a, and it's prepared"
run = 'sh "$TESTS/has.sh" a && test -s prepared && touch litter'
after_turn = 1
[[checks]]
name = "b"
run = 'sh "$TESTS/has.sh" b && test ! -e litter'
[[checks]]
name = "optional"
run = "false"
required = false
[[checks]]
name = "tidy"
scope = ["a", "b"]
"""
FILES = {
    "instruction.md": "Make a.",
    "workspace/.keep": "",
    "tests/has.sh": 'test -f "$1"',
    "solution/solve.sh": "touch a",
}


@pytest.mark.parametrize("turns", [1, 2])
def test_the_oracle_passes_and_doing_less_fails(engine, tmp_path, turns):
    one_turn = '[[checks]]\nname = "a"\nrun = \'sh "$TESTS/has.sh" a\''
    spec = {"task.toml": TWO_TURNS, "solution/solve-2.sh": "touch b"} if turns == 2 else {"task.toml": one_turn}
    task = write_files(tmp_path / "task", FILES | spec)
    said = recorder("task", "export", task, tmp_path / "harbor", "--image", BASE).stderr
    assert ("tidy (scope)" in said) == (turns == 2)
    shell_agents(tmp_path, late="touch b")
    outcomes = {agent: session["outcome"] for agent, session in run(tmp_path / "harbor", "oracle", "late").items()}
    assert outcomes == {"oracle": "passed", "late": "failed"}
    assert "already" in refusal("task", "export", tmp_path / "harbor", tmp_path / "again")


def test_a_task_that_harbor_could_not_fail_is_refused(tmp_path):
    task = write_files(tmp_path / "task", FILES | {"task.toml": '[[checks]]\nname = "tidy"\nscope = ["a"]'})
    assert "would pass any agent" in refusal("task", "export", task, tmp_path / "harbor")
    assert not (tmp_path / "harbor").exists()


def test_each_step_has_its_own_time_for_checks_and_a_lost_limit_is_named(tmp_path):
    spec = "[agent]\nmax_steps = 9\n" + TWO_TURNS.replace("after_turn = 1", "after_turn = 1\ntimeout_sec = 900")
    task = write_files(tmp_path / "task", FILES | {"task.toml": spec})
    assert "max_steps" in recorder("task", "export", task, tmp_path / "harbor").stderr
    steps = tomllib.loads((tmp_path / "harbor" / "task.toml").read_text())["steps"]
    assert [step["verifier"]["timeout_sec"] for step in steps] == [960, 300]
