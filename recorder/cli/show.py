from typing import Annotated

import typer

from recorder.cli.common import AsJson, Db, SessionId, new_app, open_store, print_json
from recorder.store.sessions import load_session

app = new_app()


@app.command()
def show(
    id: SessionId,
    full: Annotated[bool, typer.Option("--full", help="Shorten nothing, and show what every tool returned.")] = False,
    as_json: AsJson = False,
    db: Db = None,
) -> None:
    """Read a session: the prompt, each step with its time and its diff, and the scores with their reasons."""
    with open_store(db) as store:
        session = load_session(store, id)
        if as_json:
            print_json(session.model_dump(mode="json"))
        else:
            from recorder.cli.review import Review

            print("\n".join(Review(store, session, full=full).lines()))
