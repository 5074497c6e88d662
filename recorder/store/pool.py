"""Worker processes. Those that need the store open it for themselves."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from contextlib import contextmanager, suppress

from recorder.store.database import Store

START_METHOD = "fork" if sys.platform == "linux" else "spawn"
ORPHAN_GRACE_S = 4  # for a worker to end its agent after the recorder was killed

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_working = _stopping = False


class InProcess(Executor):
    """Runs each job at once, where a second process would gain nothing."""

    def submit[**P, T](self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        future: Future[T] = Future()
        try:
            future.set_result(fn(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future


class _Pool(ProcessPoolExecutor):
    def submit[**P, T](self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        return super().submit(_work, fn, *args, **kwargs)


@contextmanager
def process_pool(store: Store, workers: int) -> Iterator[Executor]:
    """Leaving it by an exception interrupts the jobs, as Ctrl-C does. No worker outlives this process for long."""
    others = set(multiprocessing.active_children())
    context = multiprocessing.get_context(START_METHOD)
    with _Pool(workers, context, _start_worker) as pool:
        with store.closed():  # SQLite's locks do not survive a fork
            pool.submit(int).result()
        try:
            yield pool
        except BaseException:
            for worker in set(multiprocessing.active_children()) - others:
                with suppress(ProcessLookupError):
                    os.kill(worker.pid or os.getpid(), signal.SIGINT)
            pool.shutdown(cancel_futures=True)
            raise


def quick_pool() -> Executor:
    """For short jobs that need no store. Only forks start quickly enough, and those are unsafe beside threads."""
    if START_METHOD != "fork" or threading.active_count() > 1 or cores() == 1 or multiprocessing.parent_process():
        return InProcess()
    return _Pool(min(cores(), 8), multiprocessing.get_context("fork"), _start_worker)


def cores() -> int:
    return os.process_cpu_count() or 1


def _start_worker() -> None:
    for number in _STOP_SIGNALS:
        signal.signal(number, _interrupt)
    threading.Thread(target=_follow_parent, daemon=True).start()


def _interrupt(number: int, _frame: object) -> None:
    """Once only, and only within a job: the job must be able to clean up, and an idle worker must stay in the pool."""
    global _stopping
    first, _stopping = not _stopping, True
    if number == signal.SIGTERM:
        threading.Timer(ORPHAN_GRACE_S if _working else 0, os._exit, [1]).start()
    if first and _working:
        raise KeyboardInterrupt


def _work[**P, T](fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    global _working
    if _stopping:
        raise KeyboardInterrupt
    _working = True
    try:
        return fn(*args, **kwargs)
    finally:
        _working = False


def _follow_parent() -> None:
    parent = os.getppid()
    while os.getppid() == parent:
        time.sleep(0.1)
    os.kill(os.getpid(), signal.SIGINT)
    deadline = time.monotonic() + ORPHAN_GRACE_S
    while _working and time.monotonic() < deadline:
        time.sleep(0.02)
    os._exit(1)
