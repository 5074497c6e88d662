"""The share of a rescoring that one process does."""

import multiprocessing.util
import threading
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from recorder.deriving import derive_session
from recorder.model.errors import RecorderError
from recorder.model.session import Session
from recorder.model.task import Check
from recorder.sandbox.choosing import Sandboxes
from recorder.scoring.kit import Options
from recorder.scoring.scorer import Scorer
from recorder.store import Store
from recorder.store.sessions import load_session
from recorder.tasks.stored import StoredTask


class Target(NamedTuple):
    id: str
    task: StoredTask | None
    only_add: bool  # the task's own scores stay as they are


class Job(NamedTuple):
    call: str  # the same for all jobs of one rescoring
    store: Path
    options: Options
    added: Check | None
    targets: list[Target]


class Rescored(NamedTuple):
    session: Session
    not_run: dict[str, str]


class Skipped(NamedTuple):
    id: str
    reason: str
    is_fault: bool = True  # else it is simply none of this rescoring's business


class Worker(ExitStack):
    def __init__(self, store: Store, options: Options) -> None:
        super().__init__()
        self._store = store
        self._scorer = self.enter_context(Scorer(store, self.enter_context(Sandboxes(store)), **asdict(options)))

    def run(self, job: Job) -> list[Rescored | Skipped]:
        return [self._rescore(target, job.added) for target in job.targets]

    def _rescore(self, target: Target, added: Check | None) -> Rescored | Skipped:
        not_run: dict[str, str] = {}
        try:
            session = derive_session(self._store, load_session(self._store, target.id, steps=False))
            if not target.only_add:
                self._scorer.score(session, target.task)
                not_run |= self._scorer.not_run
            if added:
                self._scorer.add(session, target.task, added)
                not_run |= self._scorer.not_run
        except RecorderError as error:
            return Skipped(target.id, str(error))
        except OSError as error:
            return Skipped(target.id, f"Its files cannot be restored: {error.strerror}. See that TMPDIR has room.")
        session.steps = []
        return Rescored(session, not_run)


_kept = threading.local()


def run_job(job: Job) -> list[Rescored | Skipped]:
    """For any Executor. A worker keeps its restored workspaces until the next rescoring, or until it ends."""
    if getattr(_kept, "call", None) != job.call:
        if hasattr(_kept, "close"):
            _kept.close()
        resources = ExitStack()
        _kept.worker = resources.enter_context(Worker(resources.enter_context(Store(job.store)), job.options))
        _kept.call, _kept.close = job.call, multiprocessing.util.Finalize(None, resources.close, exitpriority=0)
    worker: Worker = _kept.worker
    return worker.run(job)
