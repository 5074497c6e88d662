"""The worker's side of remote.py. Each job runs in a process of its own, since a Dask task is a thread of a daemon."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from recorder.model.errors import RecorderError
from recorder.model.scratch import remove_abandoned_scratch, scratch_folder
from recorder.running.parcels import parcel_of_sessions, receive_parcel
from recorder.store import Store
from recorder.store.sessions import load_session
from recorder.store.transfer import setting_blobs


class _Run:
    """What this worker keeps for one client until it leaves: a store, the kits in it, and the jobs under way."""

    def __init__(self) -> None:
        remove_abandoned_scratch()
        self.resources = ExitStack()
        self.store_path = self.resources.enter_context(scratch_folder()) / "worker.db"
        self.kits: set[str] = set()
        self.jobs: set[subprocess.Popen[bytes]] = set()


_runs: dict[str, _Run] = {}
_lock = threading.Lock()


def work(run_id: str, kits: Sequence[str], job: bytes) -> bytes:
    from distributed import get_client

    with _lock:
        run = _runs[run_id] = _runs.get(run_id) or _Run()
        for kit in set(kits) - run.kits:
            with Store(run.store_path) as store:
                receive_parcel(store, get_client().get_metadata([run_id, kit]))
            run.kits.add(kit)
    with scratch_folder() as folder:
        (folder / "job").write_bytes(job)
        argv = [sys.executable, "-P", "-m", __name__, str(run.store_path), str(folder)]
        with subprocess.Popen(argv, stdin=subprocess.PIPE) as process:
            run.jobs.add(process)
            process.wait()
            run.jobs.discard(process)
        if not (folder / "result").exists():
            return pickle.dumps((RecorderError(f"the job ended with status {process.returncode}. See its log."), None))
        return (folder / "result").read_bytes()


def end_run(run_id: str) -> None:
    if run := _runs.pop(run_id, None):
        for process in list(run.jobs):
            process.send_signal(signal.SIGINT)
        run.resources.close()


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
    """Our input closes when the worker dies, and then nobody would collect what the agent costs."""
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGINT)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=_end_with_worker, daemon=True).start()
    try:
        _do_job(Path(sys.argv[1]), Path(sys.argv[2]))
    except KeyboardInterrupt:
        sys.exit(130)
