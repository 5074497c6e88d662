"""The worker's side of remote.py. Each job runs in a process of its own, since a Dask task is a thread of a daemon."""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

lazy from distributed import Client, Reschedule, get_client

from recorder.model.errors import RecorderError
from recorder.model.scratch import remove_abandoned_scratch, scratch_folder
from recorder.running.parcels import parcel_of_sessions, receive_parcel
from recorder.store import Store
from recorder.store.sessions import load_session
from recorder.store.transfer import setting_blobs

OPEN = "open"  # a key of the run's metadata, which the scheduler drops when the client leaves
_POLL_S = 1
# What Dask sets for the sake of its own process. An agent or a check would behave otherwise than in a local run.
_DASKS_SETTINGS = {
    "PYTHONHASHSEED": "6640",
    "MALLOC_TRIM_THRESHOLD_": "65536",
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}
_DASKS_NAMES = ("DASK_INTERNAL_INHERIT_CONFIG", "DASK_PARENT", "__DASK_PARENT_PID")


class _Run:
    """What this worker keeps for one client until it leaves: a store, the kits in it, and the jobs under way."""

    def __init__(self, id: str, client: Client) -> None:
        remove_abandoned_scratch()
        self.id, self._client = id, client
        self._resources = ExitStack()
        self._store_path = self._resources.enter_context(scratch_folder()) / "worker.db"
        self._kits: set[str] = set()
        self._jobs: list[subprocess.Popen[bytes]] = []
        threading.Thread(target=self._end_with_client, daemon=True).start()

    def start(self, kits: Sequence[str], folder: Path) -> subprocess.Popen[bytes]:
        for kit in set(kits) - self._kits:
            with Store(self._store_path) as store:
                receive_parcel(store, self._client.get_metadata([self.id, kit]))
            self._kits.add(kit)
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(self._store_path), str(folder)],
            stdin=subprocess.PIPE,
            env={k: v for k, v in os.environ.items() if k not in _DASKS_NAMES and _DASKS_SETTINGS.get(k) != v},
            start_new_session=True,  # Ctrl-C at the worker must not pass for a failure of the job
        )
        self._jobs = [*(job for job in self._jobs if job.returncode is None), process]
        return process

    def _end_with_client(self) -> None:
        """Dask cannot stop a task that has begun, and a client that was killed tells nobody."""
        with suppress(Exception):  # if the scheduler cannot be asked, no result would reach the client either
            while self._client.get_metadata([self.id, OPEN], False):
                time.sleep(_POLL_S)
        with _lock:
            del _runs[self.id]
        with self._resources:
            for job in self._jobs:
                assert job.stdin is not None
                job.stdin.close()
            for job in self._jobs:
                job.wait()


_runs: dict[str, _Run] = {}
_lock = threading.Lock()


def work(run_id: str, kits: Sequence[str], job: bytes) -> bytes:
    with scratch_folder() as folder:
        (folder / "job").write_bytes(job)
        with _lock:
            run = _runs[run_id] = _runs.get(run_id) or _Run(run_id, get_client())
            process = run.start(kits, folder)
        with process:
            process.wait()
        if _runs.get(run_id) is not run:  # we stopped it, so it is for another worker, if anyone still waits
            raise Reschedule
        if not (folder / "result").exists():
            return pickle.dumps((RecorderError(f"the job ended with status {process.returncode}. See its log."), None))
        return (folder / "result").read_bytes()


def _do_job(store_path: Path, folder: Path) -> None:
    job, arguments, parcel = pickle.loads((folder / "job").read_bytes())
    with Store(store_path) as store:
        try:
            if parcel:
                receive_parcel(store, parcel)
            result, session_ids = job(store, *arguments)
            # The client sent the starting files and the task, so they need not go back.
            settings = [load_session(store, id, steps=False).setting for id in session_ids]
            held = setting_blobs(store, [setting.model_copy(update={"outside_tree": None}) for setting in settings])
            answer = result, parcel_of_sessions(store, session_ids, held)
        except RecorderError as error:
            answer = error, b""
    (folder / "result").write_bytes(pickle.dumps(answer))


def _end_with_worker() -> None:
    """Our input closes when the worker dies or the client leaves, and then nobody would collect what the agent costs."""
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGINT)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=_end_with_worker, daemon=True).start()
    try:
        _do_job(Path(sys.argv[1]), Path(sys.argv[2]))
    except KeyboardInterrupt:
        sys.exit(130)
