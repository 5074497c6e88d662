import sys
from contextlib import suppress
from typing import Annotated

import typer

from recorder.cli.common import Db, new_app, note, open_store
from recorder.cli.rate import Rater
lazy from recorder.web.serving import serve

app = new_app()


@app.command()
def view(
    port: Annotated[int, typer.Option(min=0, max=65535, help="Default: any free one.", show_default=False)] = 0,
    open_browser: Annotated[
        bool | None, typer.Option("--open/--no-open", help="Open a browser. Default: when run from a terminal.")
    ] = None,
    rater: Rater = None,
    db: Db = None,
) -> None:
    """Browse, compare and blind-rate sessions in a local web page."""

    def ready(address: str) -> None:
        print(address, flush=True)
        note("The viewer is at that address, on this machine only. Stop it with Ctrl-C.")

    with open_store(db) as store, suppress(KeyboardInterrupt):
        opening = sys.stdout.isatty() if open_browser is None else open_browser
        serve(store, port=port, rater=rater, open_browser=opening, ready=ready)
