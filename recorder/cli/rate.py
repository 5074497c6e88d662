from typing import Annotated, Literal

import typer

from recorder.cli import common
from recorder.cli.common import AsJson, Db, SessionId, new_app, open_store, print_json
from recorder.web.ratings import rate as rate_session

app = new_app()
Rater = Annotated[
    str | None, typer.Option(help="Who gives the ratings. Default: $RECORDER_RATER, else your login name.")
]


@app.command()
def rate(
    session: SessionId,
    verdict: Annotated[Literal["good", "bad"], typer.Argument(case_sensitive=False)],
    note: Annotated[str, typer.Option("--note", "-m", help="Why.", show_default=False)] = "",
    rater: Rater = None,
    as_json: AsJson = False,
    db: Db = None,
) -> None:
    """Give your own verdict on a session. For blind votes between two, use `recorder view`."""
    with open_store(db) as store:
        rating = rate_session(store, session, verdict, note=note, rater=rater)
    if as_json:
        print_json(rating.model_dump(mode="json"))
    else:
        common.note(f"{rating.rater} rated {rating.session_id[:8]} {rating.verdict}.")
