from pathlib import Path
from typing import Annotated

import typer

from recorder.cli.common import Db, new_app, note, open_store
from recorder.cli.export_options import NoRedact, Redact, WithLogs, WithSolution, WithTape, WithWorkspace
lazy from recorder.sharing.selection import Contents
lazy from recorder.web.share import share

app = new_app()


@app.command()
def share_(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="One session, or several to compare.")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="FILE.html", help="`-` is standard output.")],
    with_workspace: WithWorkspace = False,
    with_solution: WithSolution = False,
    with_logs: WithLogs = False,
    with_tape: WithTape = False,
    redact: Redact = None,
    no_redact: NoRedact = False,
    db: Db = None,
) -> None:
    """Write sessions as one offline page, with secrets removed. `recorder import` reads the page too."""
    contents = Contents(with_workspace, with_solution, with_logs, with_tape)
    with open_store(db) as store:
        for line in share(store, ids, out, contents=contents, redact=not no_redact, extra=redact or ()):
            note(line)
