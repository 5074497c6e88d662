from pathlib import Path
from typing import Annotated

import typer

from recorder.cli.common import (
    AsJson,
    Db,
    MaxCost,
    NoSandbox,
    Tape,
    Timeout,
    interrupt_on_termination,
    new_app,
    note,
    open_store,
    print_json,
    print_sessions_json,
)
from recorder.model.errors import UsageError
lazy from recorder.cli.batch_display import describe_plan, plan_data, run_with_progress
lazy from recorder.cli.style import session_table
lazy from recorder.model.session import Contender
lazy from recorder.running.attempt import RunOptions
lazy from recorder.running.planning import plan_batch, prompt_task
lazy from recorder.running.resuming import unfinished_plan
lazy from recorder.tasks.loading import find_tasks

app = new_app()


@app.command()
def run(
    tasks: Annotated[
        list[str] | None, typer.Argument(metavar="TASK...", help="A task folder, a folder of them, or a built-in name.")
    ] = None,
    agents: Annotated[
        list[str] | None, typer.Option("--agent", "-a", metavar="AGENT[:MODEL]", help="A contender. Repeat for more.")
    ] = None,
    prompt: Annotated[str | None, typer.Option(help="Run this prompt on a copy of a folder, with no task.")] = None,
    workspace: Annotated[Path | None, typer.Option(help="The folder for --prompt. Default: this one.")] = None,
    checks: Annotated[
        list[str] | None, typer.Option("--check", metavar="CMD", help="For --prompt: passes if it exits with 0.")
    ] = None,
    repeats: Annotated[int, typer.Option("--repeats", "-n", min=1, help="Sessions for each task and contender.")] = 1,
    jobs: Annotated[int | None, typer.Option("--jobs", "-j", min=1, help="Sessions at once. Default: up to 4.")] = None,
    timeout: Timeout = None,
    max_cost: MaxCost = None,
    max_steps: Annotated[int | None, typer.Option(min=1, help="Stop a session at this many steps.")] = None,
    budget: Annotated[float | None, typer.Option(min=0, help="Start no more sessions past this many dollars.")] = None,
    retries: Annotated[int, typer.Option(min=0, help="Further tries after a rate limit or a provider's fault.")] = 2,
    resume: Annotated[bool, typer.Option("--resume", help="Finish the latest batch that was cut short.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the plan, with time and cost from history.")] = False,
    tape: Tape = False,
    scheduler: Annotated[
        str | None, typer.Option(metavar="URL", help="Run on the workers of this Dask scheduler.")
    ] = None,
    no_sandbox: NoSandbox = False,
    as_json: AsJson = False,
    db: Db = None,
) -> None:
    """Drive agents on tasks, each session in a sandboxed copy of the workspace, and score the results.

    \b
    recorder run project-card -a opencode:anthropic/claude-sonnet-4-6 -a codex:gpt-5.5 -n 5
    recorder run --prompt "Fix the failing test" --check "pytest -q" -a opencode
    """
    if prompt is not None and tasks:
        raise UsageError("Give either tasks or --prompt, not both.")
    if prompt is None and (workspace or checks):
        raise UsageError("--workspace and --check go with --prompt. A task has its own in task.toml.")
    chosen = [prompt_task(prompt, workspace or Path(), checks or [])] if prompt is not None else find_tasks(tasks or [])
    contenders = [Contender.parse(agent) for agent in agents or []]
    options = RunOptions(
        no_sandbox=no_sandbox, tape=tape, max_cost_usd=max_cost, max_steps=max_steps, timeout_s=timeout
    )
    interrupt_on_termination()

    with open_store(db) as store, store.keeping_blobs():
        if resume:
            plan = unfinished_plan(store, [task.name for task in chosen], contenders)
        else:
            plan = plan_batch(store, chosen, contenders, repeats, options, here=not scheduler, prepare=not dry_run)
        if plan and dry_run:
            print_json(plan_data(plan, jobs)) if as_json else print(describe_plan(plan, jobs))
            return
        sessions = run_with_progress(store, plan, jobs, budget, retries, scheduler) if plan else []
    if as_json:
        print_sessions_json(sessions)
    elif sessions:
        print(session_table(sessions))
        note(f"\nRead a session:   recorder show {sessions[-1].short_id}")
        if len(sessions) > 1:
            note(f"Compare them:     recorder compare --batch {(sessions[0].batch or '')[:8]}")
    if plan is None:
        note("That batch is complete; nothing was left to run.")
