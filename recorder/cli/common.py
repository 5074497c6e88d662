"""What all commands share: options, output, and failures as one line."""

import json
import os
import signal
import sqlite3
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from recorder.model.errors import RecorderError, UsageError
from recorder.store import Store
lazy from recorder.model.session import Session
lazy from recorder.terminal.text import plain_text

Db = Annotated[
    Path | None,
    typer.Option("--db", help="The store. Default: $RECORDER_DB, else one in your data folder.", show_default=False),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
SessionId = Annotated[str, typer.Argument(metavar="ID", help="A session: any unique start of its ID, or `last`.")]
NoSandbox = Annotated[bool, typer.Option("--no-sandbox", help="Run on this machine unconfined.")]
Tape = Annotated[bool, typer.Option("--tape", help="Keep the model traffic, for `rerun` and `fork`.")]
Timeout = Annotated[float | None, typer.Option(min=0.1, help="Seconds for each turn, in place of the task's.")]
MaxCost = Annotated[float | None, typer.Option(min=0, help="Stop a session at this many dollars.")]
Trust = Annotated[bool, typer.Option("--trust", help="Run code that came with an imported session.")]


def new_app() -> typer.Typer:
    return typer.Typer(
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )


@contextmanager
def open_store(path: Path | None) -> Iterator[Store]:
    with Store(path) as store:
        try:
            yield store
        except sqlite3.DatabaseError as error:
            raise store.explain(error) from error


def note(text: str) -> None:
    """Progress and remarks go to stderr, so that stdout holds only data."""
    print(plain_text(text), file=sys.stderr, flush=True)


def interrupt_on_termination() -> None:
    """As Ctrl-C, so that no agent is left running."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)


def print_json(data: Any) -> None:
    print(json.dumps(data, indent=2 if sys.stdout.isatty() else None))


def print_sessions_json(sessions: Iterable[Session]) -> None:
    """One at a time, so that memory does not grow with the store."""
    indent = 2 if sys.stdout.isatty() else None
    sys.stdout.write("[")
    for n, session in enumerate(sessions):
        sys.stdout.write(", " * bool(n) + json.dumps(session.summary(), indent=indent))
    print("]")


def invoke(app: typer.Typer, name: str, arguments: list[str], db: str | None) -> int:
    if db:
        os.environ["RECORDER_DB"] = db
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        status = typer.main.get_command(app).main(arguments, f"recorder {name}", standalone_mode=False)
        sys.stdout.flush()
    except RecorderError as error:
        note(" ".join(str(error).splitlines()))
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt, typer.Abort:
        return 130
    except MemoryError:
        note("There is too little memory for this. Free some, or name fewer sessions.")
        return 1
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        return 0
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        note(f"{where}{error.strerror or error}. Put that right, then try again.")
        return 1
    except typer.TyperException as error:
        note(f"{' '.join(error.format_message().split())} See: recorder {name} --help")
        return 2
    return status if isinstance(status, int) else 0
