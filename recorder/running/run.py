"""Plan a batch and run it, in one call."""

from collections.abc import Callable, Iterable
from pathlib import Path

from recorder.model.session import Contender, Session
from recorder.model.task import Task
from recorder.running.attempt import RunOptions
from recorder.running.batch import RETRIES, Progress, run_batch
from recorder.running.planning import plan_batch
from recorder.store import Store
from recorder.tasks.loading import find_tasks


def run(
    store: Store,
    tasks: Iterable[Task | Path | str],
    contenders: Iterable[str],
    *,
    repeats: int = 1,
    jobs: int | None = None,
    timeout_s: float | None = None,
    max_cost_usd: float | None = None,
    max_steps: int | None = None,
    budget_usd: float | None = None,
    retries: int = RETRIES,
    tape: bool = False,
    no_sandbox: bool = False,
    scheduler: str | None = None,
    report: Callable[[Progress], None] = lambda progress: None,
) -> list[Session]:
    """Every attempt that was made, as they ended. Contenders are written AGENT[:MODEL]."""
    given = list(tasks)
    chosen = [task for task in given if isinstance(task, Task)]
    chosen += find_tasks([str(task) for task in given if not isinstance(task, Task)])
    options = RunOptions(
        no_sandbox=no_sandbox, tape=tape, max_cost_usd=max_cost_usd, max_steps=max_steps, timeout_s=timeout_s
    )
    with store.keeping_blobs():
        plan = plan_batch(store, chosen, list(map(Contender.parse, contenders)), repeats, options, here=not scheduler)
        return run_batch(
            store, plan, jobs=jobs, budget_usd=budget_usd, retries=retries, scheduler=scheduler, report=report
        )
