"""A real Dask scheduler and two workers on loopback, each worker with a HOME and a temporary folder of its own."""

import os
import socket
import subprocess
from collections import Counter

import pytest

from tests.support import (
    RECORDER,
    need,
    need_sandbox,
    recorder,
    recorder_json,
    refusal,
    shell_agents,
    wait_until,
    write_files,
)


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


@pytest.fixture
def cluster(tmp_path):
    need_sandbox()
    address = free_address()
    common = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    commands = {
        "scheduler": ["scheduler", "--host", address, *common],
        **{
            name: ["worker", address, "--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", *common]
            for name in ("a", "b")
        },
    }
    processes = {}
    for name, command in commands.items():
        own = write_files(tmp_path / name, {"log": ""})
        env = {"PATH": os.environ["PATH"], "HOME": str(own), "TMPDIR": str(own), "WORKER": name}
        with (own / "log").open("w") as log:
            processes[name] = subprocess.Popen([need("dask"), *command], env=env, cwd=own, stderr=log)
    try:
        wait_until(lambda: all("Registered to" in (tmp_path / name / "log").read_text() for name in "ab"))
        yield address, processes
    finally:
        for process in processes.values():
            process.kill()
            process.wait()


def test_a_batch_survives_the_death_of_a_worker_and_is_rescored_there(cluster, tmp_path):
    address, processes = cluster
    check = '[[checks]]\nname = "copied"\nrun = "cmp start copy"\n'
    client = write_files(
        tmp_path / "client", {"t/instruction.md": "Copy.", "t/task.toml": check, "t/workspace/start": "x"}
    )
    shell_agents(client, copier="sleep 0.5; cp start copy; echo $WORKER")
    command = [RECORDER, "run", "t", "-a", "copier", "-n", "8", "--scheduler", address]
    batch = processes["client"] = subprocess.Popen(command, cwd=client)
    wait_until(lambda: len(recorder_json("list")) >= 2)
    processes["a"].kill()
    assert batch.wait() == 0

    sessions = [recorder_json("show", session["id"]) for session in recorder_json("list")]
    assert Counter(session["slot"] for session in sessions) == {f"t copier {n}": 1 for n in range(1, 9)}
    assert {session["outcome"] for session in sessions} == {"passed"}
    assert {session["steps"][-1]["output"].strip() for session in sessions} == {"a", "b"}
    assert "+x" in recorder("diff", "last").stdout

    write_files(client, {"t/task.toml": check + '[[checks]]\nname = "moved"\nrun = "echo on $WORKER; test ! -e start"'})
    recorder("rescore", "--scheduler", address)
    assert [(s["outcome"], s["scores"]["copied"]["value"]) for s in recorder_json("list")] == [("failed", 1)] * 8
    assert "on b" in recorder_json("show", "last")["scores"]["moved"]["reason"]


def test_an_unreachable_scheduler_is_named(tmp_path):
    address = free_address()
    last_line = recorder("run", "project-card", "-a", "nop", "--scheduler", address, status=1).stderr.splitlines()[-1]
    assert last_line == f"No Dask scheduler answers at {address}. Start one with: dask scheduler"
    assert "no scheduler's address" in refusal("rescore", "--scheduler", "not an address")
