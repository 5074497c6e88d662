"""Run a plan's sessions side by side, retrying what was the provider's fault."""

import fcntl
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from recorder.model.errors import RecorderError
from recorder.model.figures import counted, dollars
from recorder.model.scratch import remove_abandoned_scratch, scratch_root
from recorder.model.session import Contender, Session
from recorder.running.attempt import Attempt
from recorder.running.planning import Plan
from recorder.running.resuming import settle_earlier_sessions
from recorder.running.workers import Workers, workers_for
from recorder.store import Store
from recorder.store.batches import Typical, save_plan
from recorder.store.pool import cores

RETRIED = ("rate_limit", "provider")
RETRIES = 2
FIRST_BACKOFF_S = 15  # and four times as long for each further retry


class Job(NamedTuple):
    attempt: Attempt
    typical: Typical | None
    retry: int = 0
    not_before: float = 0

    @property
    def contender(self) -> Contender:
        return Contender(agent=self.attempt.agent.name, model=self.attempt.model)


@dataclass
class Progress:
    """How a batch stands. It is handed to the caller's `report` whenever something has changed."""

    planned: int
    workers: int
    waiting: deque[Job]
    running: dict[Future[Session], tuple[Job, float]] = field(default_factory=dict)  # and when each began
    sessions: list[Session] = field(default_factory=list)  # every attempt of this call, as they ended
    done: int = 0
    spent_usd: float | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def seconds_left(self) -> float | None:
        seen = [session.duration_s or 0 for session in self.sessions]
        fallback = sum(seen) / len(seen) if seen else None
        left = 0.0
        for job, began in [*list(self.running.values()), *((job, None) for job in list(self.waiting))]:
            if (expected := job.typical.duration_s if job.typical else fallback) is None:
                return None
            left += expected if began is None else max(expected - (time.monotonic() - began), 0)
        return left / max(1, min(self.workers, len(self.running) + len(self.waiting)))


def default_jobs() -> int:
    """Few enough that agents do not slow each other down, which would spoil their times."""
    return min(4, cores())


def run_batch(
    store: Store,
    plan: Plan,
    *,
    jobs: int | None = None,
    budget_usd: float | None = None,
    retries: int = RETRIES,
    scheduler: str | None = None,
    report: Callable[[Progress], None] = lambda progress: None,
) -> list[Session]:
    """Run all of the plan that is not done yet, and return every attempt that this call made."""
    remove_abandoned_scratch()
    with _only_runner_of(plan.batch), store.keeping_blobs():
        save_plan(store, plan.batch, plan.model_dump_json(by_alias=True, exclude_defaults=True))
        planned = [Job(*each) for each in plan.attempts()]
        done, spent_usd = settle_earlier_sessions(store, plan)
        waiting = deque(job for job in planned if job.attempt.slot not in done)
        with workers_for(store, plan, min(jobs or default_jobs(), len(waiting)), scheduler, jobs) as workers:
            progress = Progress(len(planned), workers.size, waiting, done=len(done), spent_usd=spent_usd)
            _Batch(progress, workers, budget_usd, retries, report).run()
    return progress.sessions


@dataclass
class _Batch:
    progress: Progress
    workers: Workers
    budget_usd: float | None
    retries: int
    report: Callable[[Progress], None]

    def run(self) -> None:
        progress = self.progress
        while progress.waiting or progress.running:
            while len(progress.running) < self.workers.size and (job := self._next_job()):
                self._start(job)
            if not progress.running:
                if not self._within_budget():
                    self._note(
                        f"The budget of {dollars(self.budget_usd)} is spent, with {counted(len(progress.waiting), 'session')}"
                        " not run. Go on with: recorder run --resume"
                    )
                    return
                time.sleep(0.1)
            for future in wait(progress.running, timeout=0.5, return_when=FIRST_COMPLETED).done:
                self._finish(progress.running.pop(future)[0], future)
            self.report(progress)

    def _start(self, job: Job) -> None:
        # Shown as running first, since a job in this process has ended by the time it is submitted.
        placeholder: Future[Session] = Future()
        self.progress.running[placeholder] = job, time.monotonic()
        self.report(self.progress)
        self.progress.running[self.workers.submit(job.attempt)] = self.progress.running.pop(placeholder)

    def _next_job(self) -> Job | None:
        now = time.monotonic()
        job = next((job for job in self.progress.waiting if job.not_before <= now), None)
        if job is None or not self._within_budget():
            return None
        self.progress.waiting.remove(job)
        return job

    def _within_budget(self) -> bool:
        """Sessions under way are left to finish, so what they are likely to cost counts already."""
        if self.budget_usd is None:
            return True
        costs = [session.usage.cost_usd for session in self.progress.sessions if session.usage.cost_usd is not None]
        expected = self.progress.spent_usd or 0
        for job, _ in self.progress.running.values():
            usual = job.typical.cost_usd if job.typical else None
            if usual is None and not self.progress.sessions:
                return False  # nothing says yet what a session costs
            expected += max(costs, default=0) if usual is None else usual
        return expected < self.budget_usd

    def _finish(self, job: Job, future: Future[Session]) -> None:
        progress = self.progress
        try:
            session = self.workers.collect(future)
        except BrokenExecutor:
            raise RecorderError("A worker process was killed. Finish the batch with: recorder run --resume") from None
        progress.sessions.append(session)
        if session.usage.cost_usd is not None:
            progress.spent_usd = (progress.spent_usd or 0) + session.usage.cost_usd
        elif self.budget_usd is not None and session.outcome != "error":
            self._note(f"{job.contender} reports no cost, so the budget does not cover it.")
        if session.cause in RETRIED and job.retry < self.retries:
            backoff_s = 0 if session.scripted else FIRST_BACKOFF_S * 4**job.retry
            progress.waiting.appendleft(job._replace(retry=job.retry + 1, not_before=time.monotonic() + backoff_s))
            return
        progress.done += 1
        if session.cause == "auth":
            others = deque(other for other in progress.waiting if other.contender != job.contender)
            if len(others) < len(progress.waiting):
                self._note(f"{job.contender} was stopped, since its login failed. Log in, then: recorder run --resume")
            progress.waiting = others

    def _note(self, text: str) -> None:
        if text not in self.progress.notes:
            self.progress.notes.append(text)
            self.report(self.progress)


@contextmanager
def _only_runner_of(batch: str) -> Iterator[None]:
    """Workers inherit the lock, so those of a killed recorder have ended before the batch goes on."""
    path = scratch_root() / f"batch-{batch}"
    with path.open("w") as lock:
        for _ in range(100):
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                time.sleep(0.05)
        else:
            raise RecorderError(f"The batch {batch[:8]} is still running. Wait for it, or stop it first.")
        try:
            yield
        finally:
            path.unlink(missing_ok=True)
