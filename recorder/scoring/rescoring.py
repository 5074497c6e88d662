"""Score stored sessions again, on all cores, with no agent."""

import os
import secrets
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, as_completed
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from recorder.model.errors import RecorderError, UsageError
from recorder.model.score import Outcome
from recorder.model.scratch import remove_abandoned_scratch
from recorder.model.session import Session
from recorder.model.task import Check
from recorder.scoring.checks.kind import digest
from recorder.scoring.kit import Options
from recorder.scoring.rescoring_jobs import Job, Rescored, Skipped, Worker, run_job
from recorder.scoring.rescoring_plan import plan_rescoring
from recorder.store import Store
from recorder.store.pool import cores, process_pool
from recorder.terminal.text import plain_text

MOST_PER_JOB = 20
LONGEST_NAME = 80


class Flip(NamedTuple):
    """A session whose outcome, or whose verdict on a check that it had before, has changed."""

    session: Session
    outcome_before: Outcome | None
    checks: dict[str, tuple[float | None, float | None]]  # values, before and after


class Rescoring(NamedTuple):
    sessions: list[Session]  # without steps; in the order named, else newest first
    flips: list[Flip]
    skipped: list[Skipped]
    not_run: dict[str, dict[str, str]]  # by session and check: why it could not be run here
    added: str | None  # the name of the score that `check` added


def rescore(
    store: Store,
    ids: Sequence[str] = (),
    *,
    task: Path | str | None = None,
    check: str | None = None,
    setup: str | None = None,
    force: bool = False,
    online: bool = False,
    trust: bool = False,
    no_sandbox: bool = False,
    jobs: int | None = None,
    executor: Executor | None = None,
    report: Callable[[int, int], None] = lambda done, total: None,
) -> Rescoring:
    """Derive the sessions again and score them; without IDs, those of `task`, or all.

    `check` is a command that adds one score; unless `task` is given too, the other scores are left as they are.
    The workers of an `executor` must be able to open the store at its path.
    """
    added = None if check is None else added_check(check)
    options = Options(no_sandbox=no_sandbox, online=online, force=force, trust=trust, setup=setup)
    remove_abandoned_scratch()
    with store.keeping_blobs():
        plan = plan_rescoring(store, ids, task, added, trust=trust)
        workers = min(jobs or cores(), len(plan.targets))
        # Neighbours share their starting files, which a worker then writes out only once.
        targets = sorted(plan.targets, key=lambda target: plan.before[target.id].setting.start_tree or "")
        size = max(1, min(MOST_PER_JOB, len(targets) // (8 * workers or 1)))
        call = secrets.token_hex(8)
        todo = [Job(call, store.path, options, added, targets[at : at + size]) for at in range(0, len(targets), size)]
        done: dict[str, Rescored] = {}
        skipped = list(plan.skipped)
        for results in _run(store, todo, workers, executor):
            done |= {result.session.id: result for result in results if isinstance(result, Rescored)}
            skipped += [result for result in results if isinstance(result, Skipped)]
            report(len(done) + len(skipped) - len(plan.skipped), len(targets))
    if not done and (problem := next((each for each in skipped if each.is_fault), None)):
        raise RecorderError(problem.reason)
    sessions = [done[id].session for id in plan.before if id in done]
    return Rescoring(
        sessions=sessions,
        flips=[flip for session in sessions if (flip := _flip(plan.before[session.id], session))],
        skipped=skipped,
        not_run={id: result.not_run for id, result in done.items() if result.not_run},
        added=added.name if added else None,
    )


def added_check(command: str) -> Check:
    """Named after its command, so that giving it again replaces its own score and no other."""
    if not command.strip():
        raise UsageError("--check is empty. Give it a command, such as: --check 'make test'")
    if os.fsencode(command).decode(errors="replace") != command:
        raise UsageError("--check is not UTF-8 text. Put the command in a script, and name that.")
    name = " ".join(plain_text(command).split())
    if len(name) > LONGEST_NAME or name != command:
        name = f"{name[: LONGEST_NAME - 9]} [{digest(command)[:6]}]"
    return Check(name=name, run=command)


def _run(store: Store, jobs: list[Job], workers: int, executor: Executor | None) -> Iterator[list[Rescored | Skipped]]:
    if not jobs:
        return
    with ExitStack() as resources:
        if executor is None and workers == 1:
            yield from map(resources.enter_context(Worker(store, jobs[0].options)).run, jobs)
            return
        executor = executor or resources.enter_context(process_pool(store, workers))
        try:
            for future in as_completed([executor.submit(run_job, job) for job in jobs]):
                yield future.result()
        except BrokenExecutor:
            raise RecorderError("A worker process was killed. Run the command again; finished work is kept.") from None


def _flip(before: Session, after: Session) -> Flip | None:
    checks = {
        name: (earlier.value, score.value)
        for name, score in after.scores.items()
        if (earlier := before.scores.get(name)) and earlier.value != score.value
    }
    return Flip(after, before.outcome, checks) if checks or before.outcome != after.outcome else None
