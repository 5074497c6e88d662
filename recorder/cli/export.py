import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from recorder.cli.common import Db, new_app, note, open_store
from recorder.cli.export_options import NoRedact, Redact, WithLogs, WithSolution, WithTape, WithWorkspace
from recorder.model.errors import UsageError
lazy from recorder.sharing.export import export
lazy from recorder.sharing.selection import Contents

app = new_app()


@app.command()
def export_(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="One session, or several for a bundle.")],
    format: Annotated[Literal["cast", "atif", "patch", "bundle"], typer.Option(case_sensitive=False)],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="FILE", help="`-` is standard output.")] = Path("-"),
    with_workspace: WithWorkspace = False,
    with_solution: WithSolution = False,
    with_logs: WithLogs = False,
    with_tape: WithTape = False,
    redact: Redact = None,
    no_redact: NoRedact = False,
    db: Db = None,
) -> None:
    """Write a session as an asciicast, ATIF, a patch or a bundle, with secrets removed."""
    if format == "bundle" and str(out) == "-" and sys.stdout.isatty():
        raise UsageError("A bundle is not text. Name a file with -o.")
    contents = Contents(with_workspace, with_solution, with_logs, with_tape)
    with open_store(db) as store:
        for line in export(store, ids, format, out, contents, redact=not no_redact, extra=redact or ()):
            note(line)
