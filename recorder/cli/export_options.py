"""The options that `export` and `share` have in common."""

from typing import Annotated

import typer

WithWorkspace = Annotated[
    bool,
    typer.Option("--with-workspace", help="Add the starting files and the task, so that the receiver can rescore."),
]
WithSolution = Annotated[bool, typer.Option("--with-solution", help="As --with-workspace, with the task's solution.")]
WithLogs = Annotated[bool, typer.Option("--with-logs", help="Add the agent's native log.")]
WithTape = Annotated[bool, typer.Option("--with-tape", help="Add the recorded model traffic.")]
Redact = Annotated[
    list[str] | None, typer.Option("--redact", metavar="TEXT", help="Also remove this text. May be repeated.")
]
NoRedact = Annotated[bool, typer.Option("--no-redact", help="Keep secrets in. Only for your own use.")]
