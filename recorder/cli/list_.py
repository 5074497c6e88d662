import sys
from typing import Annotated

import typer

from recorder.cli.common import AsJson, Db, new_app, note, open_store, print_sessions_json
from recorder.cli.style import session_table
from recorder.model.score import Outcome
from recorder.store.sessions import each_session

app = new_app()
SHOWN_BY_DEFAULT = 30


@app.command()
def list_(
    task: Annotated[str | None, typer.Option(help="Only this task.")] = None,
    agent: Annotated[str | None, typer.Option("--agent", "-a", help="Only this agent.")] = None,
    model: Annotated[str | None, typer.Option(help="Only this model.")] = None,
    outcome: Annotated[Outcome | None, typer.Option(case_sensitive=False, help="Only this outcome.")] = None,
    limit: Annotated[
        int | None, typer.Option(min=0, help=f"Default: {SHOWN_BY_DEFAULT} on a terminal, else all.")
    ] = None,
    as_json: AsJson = False,
    db: Db = None,
) -> None:
    """List sessions, newest first."""
    cut = limit is None and not as_json and sys.stdout.isatty()
    wanted = {"task": task, "agent": agent, "model": model, "outcome": outcome}
    with open_store(db) as store:
        found = each_session(store, wanted, SHOWN_BY_DEFAULT if cut else limit)
        if as_json:
            print_sessions_json(found)
            return
        sessions = list(found)
    if not sessions:
        note("No sessions match." if any(wanted.values()) else "No sessions yet. Try: recorder demo")
    else:
        print(session_table(sessions))
        if cut and len(sessions) == SHOWN_BY_DEFAULT:
            note(f"These are the newest {SHOWN_BY_DEFAULT}. For more, give --limit.")
