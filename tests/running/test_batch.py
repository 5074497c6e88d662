import subprocess
from collections import Counter

import pytest

from tests.agents_support import need_agent
from tests.support import (
    RECORDER,
    need_sandbox,
    recorder,
    recorder_json,
    refusal,
    shell_agents,
    wait_until,
    write_files,
)


@pytest.fixture(autouse=True)
def suite(tmp_path, monkeypatch):
    need_sandbox()
    monkeypatch.chdir(tmp_path)
    for name, pause in (("quick", "0"), ("slow", "0.3")):
        check = '[[checks]]\nname = "done"\nrun = "test -e done"'
        write_files(f"suite/{name}", {"instruction.md": pause, "task.toml": check})
    shell_agents(".", one="sleep $(cat); touch done", two="sleep $(cat)")


def finished_slots():
    return Counter(session["slot"] for session in recorder_json("list") if session["status"] == "finished")


def test_contenders_take_turns_and_tasks_known_to_be_slow_start_first():
    command = ["run", "suite", "-a", "one", "-a", "two", "-n", "2", "-j", "1"]
    assert recorder_json(*command, "--dry-run")["duration_s"] is None
    assert recorder_json("list") == []
    recorder("run", "suite", "-a", "one")
    assert recorder_json(*command, "--dry-run")["duration_s"] > 4 * 0.3
    assert [session["slot"] for session in recorder_json(*command)] == [
        *("slow one 1", "slow two 1", "quick one 1", "quick two 1"),
        *("slow two 2", "slow one 2", "quick two 2", "quick one 2"),
    ]


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_after_kill_9_resume_runs_just_what_is_missing(jobs):
    assert "no such batch" in refusal("run", "--resume")
    command = ["run", "suite", "-a", "one", "-a", "two", "-n", "4", "-j", jobs]
    batch = subprocess.Popen([RECORDER, *command], stderr=subprocess.DEVNULL)
    wait_until(lambda: len(finished_slots()) >= 2)
    batch.kill()
    batch.wait()
    kept = {session["id"] for session in recorder_json("list") if session["status"] == "finished"}
    assert len(kept) < 16
    recorder(*command, "--resume") if jobs == "1" else recorder("run", "--resume")
    assert list(finished_slots().values()) == [1] * 16
    assert kept <= {session["id"] for session in recorder_json("list")}
    assert recorder_json("run", "--resume") == []


def test_a_session_killed_during_its_checks_is_scored_and_not_run_again(tmp_path):
    write_files(
        "suite/quick",
        {
            "task.toml": f'[[checks]]\nname = "waits"\nrun = "touch {tmp_path}/checking; test -e {tmp_path}/go || sleep 5"'
        },
    )
    batch = subprocess.Popen([RECORDER, "run", "suite/quick", "-a", "one", "--no-sandbox"], stderr=subprocess.DEVNULL)
    wait_until((tmp_path / "checking").exists)
    batch.kill()
    batch.wait()
    (tmp_path / "go").touch()
    recorder("run", "--resume")
    assert [(session["status"], session["outcome"]) for session in recorder_json("list")] == [("finished", "passed")]


def test_with_opencode_faults_are_retried_a_bad_login_stops_its_contender_and_the_budget_holds():
    need_agent("opencode")
    scripts = {"limited": "{ status = 429 }", "locked": "{ status = 401 }", "talks": '{ say = "No." }'}
    write_files(
        "suite/quick/scripts", {f"{name}.toml": f"[[turns]]\nactions = [{action}]" for name, action in scripts.items()}
    )

    def run(script, *options):
        sessions = recorder_json("run", "suite/quick", "-a", f"opencode:scripted/{script}", "-j", "1", *options)
        return [(session["outcome"], session["cause"]) for session in sessions]

    assert run("limited", "--retries", "1") == [("error", "rate_limit")] * 2
    assert run("locked", "-n", "5") == [("error", "auth")]
    assert run("talks", "-n", "5", "--budget", "0.000001") == [("failed", "checks")]
