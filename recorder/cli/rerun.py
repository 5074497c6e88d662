from pathlib import Path
from typing import Annotated

import typer

from recorder.cli.common import (
    AsJson,
    Db,
    NoSandbox,
    SessionId,
    Trust,
    interrupt_on_termination,
    new_app,
    open_store,
)
from recorder.cli.descent_display import print_descendant
lazy from recorder.running.descent.rerun import rerun

app = new_app()


@app.command()
def rerun_(
    id: SessionId,
    workspace: Annotated[Path | None, typer.Option(help="Start from this folder's files, not the stored ones.")] = None,
    fail_on_divergence: Annotated[
        bool, typer.Option("--fail-on-divergence", help="Exit with 1 unless it matched.")
    ] = False,
    no_sandbox: NoSandbox = False,
    trust: Trust = False,
    as_json: AsJson = False,
    db: Db = None,
) -> None:
    """Run the real CLI again on a session's tape, with no network and no cost, and say where it first differs.

    The model's replies come from the tape, and the tools really run in a fresh workspace.
    """
    interrupt_on_termination()
    with open_store(db) as store:
        session = rerun(store, id, workspace=workspace, no_sandbox=no_sandbox, trust=trust)
    print_descendant(session, as_json=as_json)
    raise typer.Exit(int(fail_on_divergence and not (session.lineage and session.lineage.matched)))
