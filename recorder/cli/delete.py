from typing import Annotated

import typer

from recorder.cli.common import Db, new_app, note, open_store
from recorder.model.figures import counted
from recorder.store.deleting import delete_sessions

app = new_app()


@app.command()
def delete(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="Any unique start of an ID, or `last`.")],
    db: Db = None,
) -> None:
    """Remove sessions, with their ratings and all data that no other session needs. It cannot be undone."""
    with open_store(db) as store:
        deleted = delete_sessions(store, ids)
    note(f"Deleted {counted(len(deleted), 'session')}: {', '.join(id[:8] for id in deleted)}.")
