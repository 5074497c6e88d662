from typing import Annotated

import typer

from recorder.cli.common import Db, Tape, new_app, note, open_store
lazy from recorder.running.record import record

app = new_app()


@app.command(context_settings={"allow_interspersed_args": False})
def record_(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...", help="What to run, with its arguments.")],
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Show neither its output nor our notes.")] = False,
    keys: Annotated[bool, typer.Option("--keys", help="Also store what you type, passwords included.")] = False,
    tape: Tape = False,
    db: Db = None,
) -> None:
    """Record a command in this folder: its terminal, the files it changes and, for an agent CLI, its steps.

    Nothing is written to the folder and no ignored file is stored. The exit code is the command's own.
    """
    with open_store(db) as store:
        session = record(store, command, quiet=quiet, keys=keys, tape=tape)
    for remark in session.notes:
        note(remark)
    if not quiet:
        note(f"Recorded. See it with: recorder show {session.short_id}")
    raise typer.Exit(128 + session.signal if session.signal else session.exit_code or 0)
