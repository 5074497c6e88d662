from typing import Annotated

import typer

from recorder.cli.common import Db, SessionId, new_app, open_store
from recorder.sharing import replay as playing
from recorder.store.sessions import load_session

app = new_app()


@app.command()
def replay(
    id: SessionId,
    speed: Annotated[float, typer.Option(min=0.01, help="2 plays twice as fast.")] = 1,
    step: Annotated[int | None, typer.Option(help="Start at this step.")] = None,
    idle: Annotated[float, typer.Option(min=0, help="Cut pauses to this many seconds; 0 keeps them.")] = 2,
    raw: Annotated[bool, typer.Option("--raw", help="Play the recorded bytes even where they are only JSON.")] = False,
    db: Db = None,
) -> None:
    """Play a session in the terminal.

    Space pauses. While paused, `]` jumps to the next step and `.` shows the next frame. Ctrl-C stops.
    """
    with open_store(db) as store:
        playing.replay(store, load_session(store, id), speed=speed, step=step, raw=raw, idle_limit_s=idle)
