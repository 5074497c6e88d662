import shlex
from pathlib import Path
from typing import Annotated

import typer

from recorder.cli.common import AsJson, Db, NoSandbox, SessionId, Trust, new_app, note, open_store, print_json
from recorder.cli.export_options import NoRedact, Redact
lazy from recorder.cli.style import one_line, paint, table
lazy from recorder.model.figures import counted
lazy from recorder.model.folders import builtin_tasks_folder
lazy from recorder.running.task_check import TaskReport, check_task
lazy from recorder.running.task_export import BASE_IMAGE, export_task
lazy from recorder.running.task_from.making import MadeTask, task_from
lazy from recorder.store.sessions import load_session
lazy from recorder.tasks.loading import find_task, find_tasks
lazy from recorder.tasks.template import new_task

app = new_app()
app.info.help = "Make tasks and prove that they are sound."

NewFolder = Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder. Its name is the task's.")]
TASKS_HELP = "A task folder, a folder of them, or a built-in name."


@app.command("list")
def list_tasks(
    references: Annotated[list[str] | None, typer.Argument(metavar="[TASK]...", help=TASKS_HELP)] = None,
    as_json: AsJson = False,
) -> None:
    """List the built-in tasks, or those that you name."""
    tasks = find_tasks(references or [str(builtin_tasks_folder())])
    if as_json:
        print_json([task.model_dump(mode="json", by_alias=True, exclude_none=True) for task in tasks])
        return
    rows = ((task.name, str(len(task.prompts)), task.description or task.prompts[0]) for task in tasks)
    print(table(["Task", "Turns", "About"], ([one_line(cell, 90) for cell in row] for row in rows), right=["Turns"]))


@app.command()
def new(folder: NewFolder, db: Db = None) -> None:
    """Write a small working task, to edit into your own."""
    new_task(folder)
    note(f"Wrote {folder}. Edit it, then run: recorder task check {shlex.quote(str(folder))}")


@app.command(short_help="Prove that doing nothing fails and the solution passes.")
def check(
    references: Annotated[list[str], typer.Argument(metavar="TASK...", help=TASKS_HELP)],
    no_sandbox: NoSandbox = False,
    as_json: AsJson = False,
    db: Db = None,
) -> None:
    """Prove that doing nothing fails and the solution passes, twice alike. Exits with 1 if not; stores nothing."""
    reports = []
    for task in find_tasks(references):
        reports.append(check_task(task, no_sandbox=no_sandbox))
        if not as_json:
            _print_report(reports[-1])
    if as_json:
        print_json([report.model_dump(mode="json") for report in reports])
    if not all(report.sound for report in reports):
        raise typer.Exit(1)


@app.command("from", short_help="Make a task of a session.")
def from_session(
    session_id: SessionId,
    folder: NewFolder,
    turn: Annotated[
        int, typer.Option(min=1, metavar="N", help="Start at this turn, from the files as they were then.")
    ] = 1,
    commit: Annotated[
        str | None, typer.Option(metavar="REV", help="For an imported session: the commit that it started from.")
    ] = None,
    repository: Annotated[
        Path | None, typer.Option("--repo", metavar="DIR", help="Where its folder is here. Default: as in its log.")
    ] = None,
    redact: Redact = None,
    no_redact: NoRedact = False,
    trust: Trust = False,
    no_sandbox: NoSandbox = False,
    as_json: AsJson = False,
    db: Db = None,
) -> None:
    """Make a task of a session: its starting files, prompts, result and tests. Says what is left to fill in."""
    with open_store(db) as store:
        session = load_session(store, session_id)
        made = task_from(
            store,
            session,
            folder,
            turn=turn,
            commit=commit,
            repository=repository,
            redact=not no_redact,
            extra_secrets=redact or (),
            trust=trust,
            no_sandbox=no_sandbox,
        )
    print_json(made.model_dump(mode="json")) if as_json else _print_made(made)


@app.command(short_help="Write a task in Harbor's layout.")
def export(
    reference: Annotated[str, typer.Argument(metavar="TASK", help="A task folder or a built-in name.")],
    folder: NewFolder,
    image: Annotated[str | None, typer.Option(help="The base image. Default: one with Python and git.")] = None,
    db: Db = None,
) -> None:
    """Write a task in Harbor's layout, with its command checks as the verifier. Says what does not carry over."""
    for remark in [*export_task(find_task(reference), folder, image=image or BASE_IMAGE), f"Wrote {folder}."]:
        note(remark)


def _print_report(report: TaskReport) -> None:
    verdict = paint("sound", "green") if report.sound else paint("not sound", "red")
    summary = " (doing nothing fails, the solution passes, twice alike)" if report.sound else ""
    print(f"{paint(report.task, bold=True)}: {verdict}{summary}", flush=True)
    for line in report.problems + report.notes:
        print(f"  - {one_line(line, 400)}", flush=True)


def _print_made(made: MadeTask) -> None:
    print(paint(f"Wrote {made.folder}, with {counted(made.turns, 'turn')}."))
    sections = {
        "Commands that became checks": made.commands,
        "Commands that are no check": made.rejected,
        "Hidden tests": made.hidden_tests,
        "Proposed setup": [made.setup] if made.setup else [],
        "Secrets removed": made.redacted,
        "Left for you": made.to_do,
    }
    for title, lines in sections.items():
        if lines:
            print(paint(f"{title}:", bold=True), *(f"  - {one_line(line, 400)}" for line in lines), sep="\n")
    if made.report:
        _print_report(made.report)
