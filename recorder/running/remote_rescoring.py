"""Rescore on the workers of a Dask scheduler."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from recorder.model.session import Setting
from recorder.running.remote import Remote, connect
from recorder.scoring.rescoring_jobs import Job, Rescored, Skipped, Worker
from recorder.store import Store


@contextmanager
def rescoring_executor(store: Store, scheduler: str) -> Iterator[Executor]:
    """For the `executor` of `rescore`."""
    with connect(store, scheduler) as remote:
        executor = _Rescorers(remote)
        try:
            yield executor
        finally:
            executor.shutdown(wait=False, cancel_futures=True)


class _Rescorers(ThreadPoolExecutor):
    """A thread for each job under way, so that only their sessions are packed at any time."""

    def __init__(self, remote: Remote) -> None:
        super().__init__(2 * remote.size)
        self._remote = remote

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return super().submit(self._send, *args)

    def _send(self, job: Job) -> Any:
        tasks = [Setting(task_spec=each.task.spec, task_files=each.task.files) for each in job.targets if each.task]
        ids = [target.id for target in job.targets]
        return self._remote.collect(self._remote.submit(_rescore, job, settings=tasks, sessions=ids))


def _rescore(store: Store, job: Job) -> tuple[list[Rescored | Skipped], list[str]]:
    with Worker(store, job.options) as worker:
        results = worker.run(job)
    return results, [result.session.id for result in results if isinstance(result, Rescored)]
