from typing import Annotated

import typer

from recorder.cli.common import (
    AsJson,
    Db,
    MaxCost,
    NoSandbox,
    SessionId,
    Tape,
    Timeout,
    Trust,
    interrupt_on_termination,
    new_app,
    open_store,
)
from recorder.cli.descent_display import print_descendant
lazy from recorder.running.descent.fork import fork

app = new_app()


@app.command()
def fork_(
    id: SessionId,
    step: Annotated[int, typer.Option(help="Continue after this step; 0 is the start.")],
    agent: Annotated[str, typer.Option("--agent", "-a", metavar="AGENT[:MODEL]", help="Who takes over.")],
    prompt: Annotated[str | None, typer.Option(help="Say this first. Default: carry on.")] = None,
    timeout: Timeout = None,
    max_cost: MaxCost = None,
    tape: Tape = False,
    no_sandbox: NoSandbox = False,
    trust: Trust = False,
    as_json: AsJson = False,
    db: Db = None,
) -> None:
    """Continue a session from the workspace as it was after one of its steps.

    With a tape and the same CLI the conversation so far is exact; otherwise it is handed over as text.
    """
    interrupt_on_termination()
    with open_store(db) as store:
        session = fork(
            store,
            id,
            step,
            agent,
            prompt=prompt,
            timeout_s=timeout,
            max_cost_usd=max_cost,
            tape=tape,
            no_sandbox=no_sandbox,
            trust=trust,
        )
    print_descendant(session, as_json=as_json)
