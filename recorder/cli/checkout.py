from pathlib import Path
from typing import Annotated

import typer

from recorder.cli.common import Db, SessionId, new_app, note, open_store
from recorder.model.figures import counted
from recorder.store.sessions import load_session
from recorder.workspace import restore

app = new_app()


@app.command()
def checkout(
    id: SessionId,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    step: Annotated[int | None, typer.Option(help="After this step; 0 is the start. Default: the end.")] = None,
    db: Db = None,
) -> None:
    """Write out a session's workspace."""
    with open_store(db) as store:
        files = restore.checkout(store, load_session(store, id, steps=False), folder, step)
    note(f"Wrote {counted(files, 'file')} to {folder}.")
