"""Work on the workers of a Dask scheduler, which share no disk with us.

What a job needs from our store travels as a parcel, a small store of its own, and so do the sessions that come back.
Starting files wait on the scheduler, and each worker fetches them the first time that it needs them.
"""

import importlib
import logging
import pickle
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from typing import Any

lazy from distributed import Client, KilledWorker
lazy from distributed.comm.core import CommClosedError

from recorder.model.errors import RecorderError
from recorder.model.session import Setting
from recorder.running import remote_worker
from recorder.running.parcels import parcel_of_blobs, parcel_of_sessions, receive_parcel
from recorder.store import Store
from recorder.store.sessions import load_session, new_id
from recorder.store.transfer import setting_blobs

CONNECT_TIMEOUT_S = 5
WORKER_TIMEOUT_S = 20


class Remote:
    def __init__(self, store: Store, client: Client) -> None:
        self._store, self._client = store, client
        self._executor = client.get_executor(pure=False)  # or repeats of one job would be run once
        self._run = new_id()
        self._offered: dict[str, set[str]] = {}  # the blobs of each kit on the scheduler
        self._offering = threading.Lock()  # no thread may send a job while another is still sending its kit
        # The scheduler keeps metadata as long as the task of the same key, and that as long as we are connected.
        self._lease = client.submit(int, key=self._run)
        client.set_metadata([self._run, remote_worker.OPEN], True)

    @property
    def size(self) -> int:
        return int(sum(self._client.nthreads().values()))

    def submit(
        self,
        job: Callable[..., tuple[Any, Sequence[str]]],
        *arguments: Any,
        settings: Sequence[Setting],
        sessions: Sequence[str] = (),
    ) -> Future[bytes]:
        """Run `job(store, *arguments)` on a store that holds these sessions and what they and the settings refer to.

        The job returns its result and the IDs of the sessions to send back.
        """
        settings = [*settings, *(load_session(self._store, id, steps=False).setting for id in sessions)]
        with self._offering, _reaching_cluster(self._client):
            kits = list(dict.fromkeys(map(self._offer, settings)))
        held = set().union(*(self._offered[kit] for kit in kits)) if sessions else set()
        parcel = parcel_of_sessions(self._store, sessions, held) if sessions else None
        packed = pickle.dumps((job, arguments, parcel))
        with _reaching_cluster(self._client):
            future: Future[bytes] = self._executor.submit(remote_worker.work, self._run, kits, packed)
        return future

    def collect(self, future: Future[bytes]) -> Any:
        """The job's result, once the sessions that it sent back are in our store."""
        with _reaching_cluster(self._client):
            result, parcel = pickle.loads(future.result())
        if isinstance(result, RecorderError):
            raise RecorderError(f"On a worker: {result}")
        receive_parcel(self._store, parcel)
        return result

    def _offer(self, setting: Setting) -> str:
        kit = f"{setting.start_tree}-{setting.task_files}-{setting.task_spec}-{setting.outside_tree}"
        if kit not in self._offered:
            self._offered[kit] = setting_blobs(self._store, [setting])
            self._client.set_metadata([self._run, kit], parcel_of_blobs(self._store, self._offered[kit]))
        return kit


@contextmanager
def _reaching_cluster(client: Client) -> Iterator[None]:
    try:
        yield
    except KilledWorker:
        raise RecorderError("Every worker that took one of the jobs has died. See their logs.") from None
    except Exception as error:
        # Dask cancels every task when the connection breaks.
        if client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
            raise
        raise RecorderError("The connection to the scheduler was lost. See its log. Finished work is kept.") from None


@contextmanager
def _without_clients_log() -> Iterator[None]:
    """It tells of a lost scheduler in tracebacks."""
    log = logging.getLogger("distributed.client")
    before, log.disabled = log.disabled, True
    try:
        yield
    finally:
        log.disabled = before


@contextmanager
def connect(store: Store, scheduler: str) -> Iterator[Remote]:
    try:
        importlib.import_module("distributed")
    except ImportError:
        raise RecorderError("--scheduler needs Dask. Install recorder with its `dask` extra.") from None
    if not re.fullmatch(r"(\w+://)?(\[[\da-fA-F:]+\]|[\w.-]+):\d{1,5}/?", scheduler):
        raise RecorderError(f"{scheduler!r} is no scheduler's address. Write it as tcp://HOST:8786.")
    try:
        client = Client(scheduler, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except OSError, ValueError:
        raise RecorderError(f"No Dask scheduler answers at {scheduler}. Start one with: dask scheduler") from None
    with _without_clients_log(), client:
        try:
            client.wait_for_workers(1, timeout=WORKER_TIMEOUT_S)
        except TimeoutError:
            raise RecorderError(f"The scheduler has no workers. Start one with: dask worker {scheduler}") from None
        yield Remote(store, client)
