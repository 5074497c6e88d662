from typing import Annotated

import typer

from recorder.agents.status import AgentStatus, agent_statuses
from recorder.cli.common import AsJson, Db, new_app, note, print_json
from recorder.cli.style import paint, table
lazy from recorder.agents.install import install_package, package_of
lazy from recorder.sandbox.bubblewrap import bubblewrap_problem

app = new_app()


@app.callback(invoke_without_command=True)
def agents(context: typer.Context, as_json: AsJson = False, db: Db = None) -> None:
    """See which agents are usable here: their versions, their models, and what would stop a run."""
    if context.invoked_subcommand:
        return
    statuses = agent_statuses()
    if as_json:
        print_json([status.model_dump(mode="json") for status in statuses])
    else:
        print(table(["Agent", "Version", "Model", "State"], map(_row, statuses)))
        if limitations := dict.fromkeys(line for each in statuses if each.installed for line in each.limitations):
            print("", *(paint(line, dim=True) for line in limitations), sep="\n")
    if problem := bubblewrap_problem():
        note(f"There is no sandbox here ({problem}). Install bubblewrap, or pass --no-sandbox to run.")


def _row(status: AgentStatus) -> list[str]:
    state = paint(" ".join(status.problems), "yellow") if status.problems else paint("ready", "green")
    return [paint(status.name, "cyan"), paint(status.version or ""), paint(status.model or ""), state]


@app.command()
def install(names: Annotated[list[str], typer.Argument(metavar="NAME...")], db: Db = None) -> None:
    """Put pinned copies in recorder's cache. One is used only when that CLI is not on PATH."""
    for package in [package_of(name) for name in names]:
        if not package.marker.exists():
            note(f"Installing {package.name} {package.version} from {package.registry}...")
        print(install_package(package))
        if (used := package.find_program()) != package.pinned_program:
            note(f"Runs will use {used}, which is on PATH.")
