import json
from typing import Annotated

import typer

from recorder.cli.common import AsJson, Db, SessionId, new_app, open_store, print_json
from recorder.store import Store
from recorder.store.rows import has_rows
from recorder.store.sessions import load_session
lazy from recorder.cli.review import Review
lazy from recorder.store.tapes import Tape
lazy from recorder.terminal.text import plain_text
lazy from recorder.traffic.summary import summary_of

app = new_app()


@app.command()
def show(
    id: SessionId,
    full: Annotated[bool, typer.Option("--full", help="Shorten nothing, and show what every tool returned.")] = False,
    request: Annotated[
        int | None, typer.Option(metavar="N", help="Print only this request of its tape, as the CLI sent it.")
    ] = None,
    as_json: AsJson = False,
    db: Db = None,
) -> None:
    """Read a session: the prompt, each step with its time and its diff, and the scores with their reasons."""
    with open_store(db) as store:
        session = load_session(store, id)
        if request is not None:
            _print_request(store, session.id, request)
            return
        tape = None
        if has_rows(store, "tape", session.id):
            tape = summary_of(store, session.id)
        if as_json:
            print_json(session.model_dump(mode="json") | {"tape": tape and tape.data()})
        else:
            print("\n".join(Review(store, session, tape, full=full).lines()))


def _print_request(store: Store, session_id: str, n: int) -> None:
    body = Tape(store, session_id).request(n)
    try:
        print_json(json.loads(body))
    except ValueError, RecursionError:
        print(plain_text(body))
