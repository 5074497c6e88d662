"""Show a batch: its plan beforehand, and a live table while it runs."""

import sys
import time
from contextlib import ExitStack
from typing import Any

lazy from rich.console import Console, RenderableType
lazy from rich.live import Live
lazy from rich.table import Table
lazy from rich.text import Text

from recorder.cli.common import note
from recorder.cli.style import one_line, table
from recorder.model.figures import counted, dollars, seconds
from recorder.model.session import Session
from recorder.running.batch import RETRIES, Progress, default_jobs, run_batch
from recorder.running.planning import Plan
from recorder.store import Store


def plan_data(plan: Plan, jobs: int | None) -> dict[str, Any]:
    """A total is null unless history covers every row."""
    rows: list[dict[str, Any]] = [
        {
            "task": plan.tasks[pairing.task].task.name,
            **pairing.contender.model_dump(),
            "sessions": plan.repeats,
            "duration_s": pairing.typical and pairing.typical.duration_s * plan.repeats,
            "cost_usd": None
            if not pairing.typical or pairing.typical.cost_usd is None
            else pairing.typical.cost_usd * plan.repeats,
        }
        for pairing in plan.pairings
    ]
    sessions = len(rows) * plan.repeats
    duration_s, cost_usd = (
        None if any(row[key] is None for row in rows) else sum(row[key] for row in rows)
        for key in ("duration_s", "cost_usd")
    )
    at_once = min(jobs or default_jobs(), sessions)
    return {"sessions": sessions, "duration_s": duration_s and duration_s / at_once, "cost_usd": cost_usd, "plan": rows}


def describe_plan(plan: Plan, jobs: int | None) -> str:
    data = plan_data(plan, jobs)
    rows = [
        [
            one_line(row["task"], 40),
            one_line(str(pairing.contender), 60),
            str(row["sessions"]),
            seconds(row["duration_s"]),
            dollars(row["cost_usd"]),
        ]
        for row, pairing in zip(data["plan"], plan.pairings, strict=True)
    ]
    total = ["In all", "", str(data["sessions"]), seconds(data["duration_s"]), dollars(data["cost_usd"])]
    listing = table(
        ["Task", "Contender", "Sessions", "Time", "Cost"], [*rows, total], right=["Sessions", "Time", "Cost"]
    )
    return f"{listing}\n\nTime and cost are the means of earlier sessions; a dash means that there are none. Nothing was run."


def run_with_progress(
    store: Store,
    plan: Plan,
    jobs: int | None = None,
    budget_usd: float | None = None,
    retries: int = RETRIES,
    scheduler: str | None = None,
) -> list[Session]:
    contenders = {str(p.contender) + " (a script, not a model)" * bool(p.script): None for p in plan.pairings}
    tasks = plan.tasks[0].task.name if len(plan.tasks) == 1 else counted(len(plan.tasks), "task")
    note(f"Running {counted(len(plan.pairings) * plan.repeats, 'session')} of {tasks} with:")
    for line in (*contenders, *plan.notes):
        note(f"  {line}")
    with _Display() as display:
        try:
            return run_batch(
                store,
                plan,
                jobs=jobs,
                budget_usd=budget_usd,
                retries=retries,
                scheduler=scheduler,
                report=display.report,
            )
        except KeyboardInterrupt:
            note("Interrupted. Finish the batch with: recorder run --resume")
            raise


class _Display(ExitStack):
    """A line for each session that ends and, on a terminal, a table of those under way."""

    def __init__(self) -> None:
        super().__init__()
        self._progress: Progress | None = None
        self._sessions_told = self._notes_told = 0

    def report(self, progress: Progress) -> None:
        first, self._progress = self._progress is None, progress
        if first and sys.stderr.isatty():  # only now, since its thread must not be running when workers are forked
            self.enter_context(Live(console=Console(stderr=True), transient=True, get_renderable=self._table))
        for session in progress.sessions[self._sessions_told :]:
            outcome = " ".join(filter(None, [session.outcome or "unscored", session.cause and f"({session.cause})"]))
            reason = (
                f": {one_line(session.cause_reason, 160)}"
                if session.outcome == "error" and session.cause_reason
                else ""
            )
            note(f"{session.short_id}  {session.task}  {session.contender}  {outcome}{reason}")
        for remark in progress.notes[self._notes_told :]:
            note(remark)
        self._sessions_told, self._notes_told = len(progress.sessions), len(progress.notes)

    def _table(self) -> RenderableType:
        progress = self._progress
        assert progress is not None
        grid = Table.grid(padding=(0, 2))
        for job, began in list(progress.running.values()):
            cells = [job.attempt.prepared.task.name, str(job.contender), seconds(time.monotonic() - began)]
            grid.add_row(Text("running", "cyan"), *(Text(one_line(cell, 60)) for cell in cells))
        left = progress.seconds_left
        time_left = "" if left is None else f"about {seconds(max(left, 1))} left"
        spent = "" if progress.spent_usd is None else f"{dollars(progress.spent_usd)} spent"
        grid.add_row(Text(f"{progress.done}/{progress.planned}", "bold"), "done", time_left, spent)
        return grid
