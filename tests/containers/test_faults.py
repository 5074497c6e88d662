"""What is not the model's fault is an error, with its cause."""

import socket

import pytest

from tests.containers.support import BASE, NO_NETWORK, harbor_task, need_memory_limits, run, verifier
from tests.support import recorder_json, refusal, shell_agents, write_files

SMALL = NO_NETWORK + "memory_mb = 64\n"
HOG = "bash -c 'a=x; while :; do a=$a$a; done'"


def test_with_no_engine_that_answers_nothing_starts(tmp_path, monkeypatch):
    client = write_files(tmp_path / "bin", {"docker": "#!/bin/sh\necho 'Cannot connect to the daemon' >&2; exit 1\n"})
    (client / "docker").chmod(0o755)
    monkeypatch.setenv("PATH", str(client))
    line = refusal("run", harbor_task(tmp_path / "task", {}), "-a", "nop")
    assert "podman is not installed; docker does not answer: Cannot connect to the daemon" in line
    assert recorder_json("list") == []


def test_a_task_gets_a_credential_only_when_told(engine, tmp_path, monkeypatch):
    files = {
        "task.toml": NO_NETWORK + '[verifier]\nenv = { KEY = "${JUDGE_KEY}" }\n',
        "tests/test.sh": verifier('[ "$KEY" = abc ]'),
    }
    task = harbor_task(tmp_path / "task", files)
    assert "JUDGE_KEY, which is not set" in refusal("run", task, "-a", "nop")
    monkeypatch.setenv("JUDGE_KEY", "abc")
    assert "RECORDER_PASS_ENV=JUDGE_KEY" in refusal("run", task, "-a", "nop")
    monkeypatch.setenv("RECORDER_PASS_ENV", "JUDGE_KEY")
    assert run(task, "nop")["nop"]["outcome"] == "passed"


def test_a_broken_environment_costs_only_its_own_task(engine, tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        absent = f'docker_image = "127.0.0.1:{deaf.getsockname()[1]}/absent"\n'
        unhealthy = 'healthcheck = { command = "echo not ready; false", retries = 1 }\n'
        harbor_task(
            tmp_path / "unbuilt", {"environment/Dockerfile": f"FROM {BASE}\nRUN echo out of $((6*7)) && false\n"}
        )
        harbor_task(tmp_path / "unpulled", {"task.toml": NO_NETWORK + absent})
        harbor_task(tmp_path / "unhealthy", {"task.toml": NO_NETWORK + unhealthy})
        ready = {"task.toml": f'{NO_NETWORK}docker_image = "{BASE}"\n', "environment/Dockerfile": None}
        harbor_task(
            tmp_path / "sound",
            {**ready, "environment/given": "", "tests/test.sh": verifier("[ -f /done -a -f /given ]")},
        )
        sessions = {session["task"]: session for session in recorder_json("run", tmp_path, "-a", "oracle")}
    assert sessions.pop("sound")["outcome"] == "passed"
    assert {(session["outcome"], session["cause"]) for session in sessions.values()} == {("error", "launch")}
    reasons = {task: session["cause_reason"] for task, session in sessions.items()}
    assert "cannot be built" in reasons["unbuilt"] and "out of 42" in reasons["unbuilt"]
    assert "cannot be pulled" in reasons["unpulled"]
    assert "health check exited with 1: not ready" in reasons["unhealthy"]


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("echo last words", "wrote no reward. last words"),
        ("uvx pytest; echo 0 >/logs/verifier/reward.txt", "could not install its tools (uvx: command not found)"),
        (f"{HOG}; echo 0 >/logs/verifier/reward.txt", "killed for lack of memory"),
    ],
)
def test_a_verifier_that_fails_on_the_solution_too_is_an_error(engine, tmp_path, script, words):
    need_memory_limits()
    shell_agents(tmp_path, forger="echo 1 >/logs/verifier/reward.txt")
    session = run(harbor_task(tmp_path / "task", {"task.toml": SMALL, "tests/test.sh": script}), "forger")["forger"]
    assert (session["outcome"], session["cause"], session["scores"]["reward"]["value"]) == (
        "error",
        "check_error",
        None,
    )
    assert words in session["cause_reason"]


def test_an_agent_that_breaks_the_verifier_has_failed(engine, tmp_path):
    need_memory_limits()
    shell_agents(tmp_path, hangs="echo sleep 600 >/etc/hook", wrecks="rm /bin/bash /bin/tar /bin/cat", hog=HOG)
    files = {
        "task.toml": SMALL + "[verifier]\ntimeout_sec = 4\n",
        "tests/test.sh": verifier("bash /etc/hook; [ -f done ]"),
    }
    sessions = run(harbor_task(tmp_path / "task", files), "hangs", "wrecks", "hog")
    for agent in ("hangs", "wrecks"):
        assert (sessions[agent]["outcome"], sessions[agent]["cause"]) == ("failed", "checks")
        assert "It works on the solution, so the agent broke it." in sessions[agent]["scores"]["reward"]["reason"]
    assert sessions["hog"]["outcome"] == "error"
    assert "lack of memory at the task's 64 MB" in sessions["hog"]["cause_reason"]
