"""A real Dask scheduler and two workers on loopback, each worker with a HOME and a temporary folder of its own."""

import os
import re
import signal
import socket
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest
from distributed import Client

from recorder.running import remote
from recorder.running.parcels import parcel_of_blobs
from recorder.running.remote_rescoring import _rescore
from recorder.scoring.kit import Options
from recorder.scoring.rescoring_jobs import Job
from recorder.store.sessions import load_session
from tests.support import (
    RECORDER,
    need,
    need_sandbox,
    processes_with,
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
def cluster(tmp_path, request):
    """Without nannies, unless a test asks for them, so that a worker is the process that we started."""
    need_sandbox()
    address = free_address()
    common = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    nanny = getattr(request, "param", "--no-nanny")
    commands = {
        "scheduler": ["scheduler", "--host", address, *common],
        **{name: ["worker", address, "--host", "127.0.0.1", "--nthreads", "1", nanny, *common] for name in ("a", "b")},
    }
    processes = {}
    for name, command in commands.items():
        own = write_files(tmp_path / name, {"log": ""})
        env = {"PATH": os.environ["PATH"], "HOME": str(own), "TMPDIR": str(own), "WORKER": name}
        with (own / "log").open("w") as log:
            processes[name] = subprocess.Popen(
                [need("dask"), *command], env=env, cwd=own, stderr=log, start_new_session=True
            )
    try:
        wait_until(lambda: all("Registered to" in (tmp_path / name / "log").read_text() for name in "ab"))
        yield address, processes
    finally:
        for process in processes.values():
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def start_batch(cluster, folder, agent, *options):
    address, processes = cluster
    command = [RECORDER, "run", "t", "-a", agent, *options, "--scheduler", address]
    processes["client"] = subprocess.Popen(
        command, cwd=folder, stderr=subprocess.PIPE, text=True, start_new_session=True
    )
    return processes["client"]


def start_one(cluster, tmp_path, script):
    client = write_files(tmp_path / "client", {"t/instruction.md": "Go.", "t/workspace/start": "x"})
    return start_batch(cluster, shell_agents(client, shell=script), "shell")


def test_a_batch_survives_the_death_of_a_worker_and_is_rescored_there(cluster, tmp_path):
    address, processes = cluster
    check = '[[checks]]\nname = "copied"\nrun = "cmp start copy"\n'
    client = write_files(
        tmp_path / "client", {"t/instruction.md": "Copy.", "t/task.toml": check, "t/workspace/start": "x"}
    )
    shell_agents(client, copier="sleep 0.5; cp start copy; echo $WORKER")
    batch = start_batch(cluster, client, "copier", "-n", "8")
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


def test_a_killed_client_leaves_nothing_on_the_cluster(cluster, tmp_path):
    batch = start_one(cluster, tmp_path, "sleep 600.71")
    wait_until(lambda: processes_with("600.71"))
    batch.kill()
    wait_until(lambda: not processes_with("600.71") and not list(tmp_path.glob("[ab]/recorder-*/*/worker.db")), 30)
    with Client(cluster[0], set_as_default=False) as client:
        assert client.get_metadata([]) == {}


def test_a_lost_scheduler_is_named(cluster, tmp_path):
    batch = start_one(cluster, tmp_path, "sleep 600.72")
    wait_until(lambda: processes_with("600.72"))
    cluster[1]["scheduler"].kill()
    said = batch.communicate(timeout=60)[1]
    assert "Traceback" not in said and "scheduler was lost" in said.splitlines()[-1]
    wait_until(lambda: not processes_with("600.72"))


@pytest.mark.parametrize("cluster", ["--nanny"], indirect=True)
def test_ctrl_c_at_a_worker_moves_its_session_to_another(cluster, tmp_path):
    batch = start_one(cluster, tmp_path, "sleep 600.73; true")

    def sleepers():
        with suppress(psutil.NoSuchProcess):
            return {process.environ().get("WORKER"): process for process in processes_with("600.73")}
        return {}

    (first,) = wait_until(sleepers)
    other = {"a": "b", "b": "a"}[first]
    os.killpg(cluster[1][first].pid, signal.SIGINT)
    wait_until(lambda: list(sleepers()) == [other] or batch.poll() is not None)
    assert batch.poll() is None, batch.stderr.read()
    sleepers()[other].kill()
    assert batch.wait() == 0 and len(recorder_json("list")) == 1


@pytest.mark.parametrize("cluster", ["--nanny"], indirect=True)
def test_what_dask_sets_for_itself_does_not_reach_the_agent(cluster, tmp_path):
    assert start_one(cluster, tmp_path, "env").wait() == 0
    seen = recorder_json("show", "last")["steps"][-1]["output"]
    assert "WORKER=" in seen
    assert re.findall(r"PYTHONHASHSEED|\w+_NUM_THREADS|MALLOC_TRIM|DASK_\w+", seen) == []


def test_no_job_is_sent_ahead_of_its_starting_files(cluster, tmp_path, store, monkeypatch):
    assert start_one(cluster, tmp_path, "true").wait() == 0
    setting, packing = load_session(store, "last").setting, threading.Event()

    def slow_parcel(*arguments):
        packing.set()
        time.sleep(2)
        return parcel_of_blobs(*arguments)

    monkeypatch.setattr(remote, "parcel_of_blobs", slow_parcel)
    with remote.connect(store, cluster[0]) as workers, ThreadPoolExecutor() as threads:

        def send():
            return workers.collect(
                workers.submit(_rescore, Job("", store.path, Options(), None, []), settings=[setting])
            )

        first = threads.submit(send)
        packing.wait()
        assert send() == first.result() == []
