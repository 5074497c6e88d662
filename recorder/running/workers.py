"""Where a batch's sessions run: in this process, in local workers, or on other machines."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from recorder.model.session import Session
from recorder.running.attempt import Attempt
from recorder.running.planning import Plan
from recorder.running.session import run_session
from recorder.running.workbench import Workbench, workers_bench
from recorder.store import Store
from recorder.store.pool import InProcess, process_pool
lazy from recorder.running.remote import connect


class Workers(NamedTuple):
    size: int
    submit: Callable[[Attempt], Future[Any]]
    collect: Callable[[Future[Any]], Session] = Future.result  # once it returns, the session is in our store


@contextmanager
def workers_for(store: Store, plan: Plan, local: int, scheduler: str | None, jobs: int | None) -> Iterator[Workers]:
    if scheduler:
        with connect(store, scheduler) as remote:
            yield Workers(
                jobs or remote.size,
                lambda attempt: remote.submit(_run_remotely, attempt, settings=[attempt.prepared.setting]),
                remote.collect,
            )
    elif local > 1:
        with process_pool(store, local) as pool:
            yield Workers(local, lambda attempt: pool.submit(_run_in_worker, store.path, attempt))
    else:
        with Workbench(store, no_sandbox=plan.options.no_sandbox) as bench:
            yield Workers(1, lambda attempt: InProcess().submit(run_session, bench, attempt))


def _run_in_worker(store_path: Path, attempt: Attempt) -> Session:
    return run_session(workers_bench(store_path, attempt.options.no_sandbox), attempt)


def _run_remotely(store: Store, attempt: Attempt) -> tuple[Session, list[str]]:
    with Workbench(store, no_sandbox=attempt.options.no_sandbox) as bench:
        session = run_session(bench, attempt)
    return session, [session.id]
