import sys
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from recorder.cli.common import AsJson, Db, new_app, note, open_store, print_sessions_json
from recorder.cli.style import session_table
from recorder.model.errors import UsageError
from recorder.model.figures import counted, some
lazy from recorder.importing import ImportResult, import_paths

app = new_app()
SHOWN = 30


@app.command()
def import_(
    paths: Annotated[list[Path] | None, typer.Argument(metavar="PATH...", help="Files, or folders to walk.")] = None,
    agent: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="AGENT",
            help="Find this CLI's own history: opencode, codex, claude, gemini, cline, pi or aider.",
        ),
    ] = None,
    as_json: AsJson = False,
    db: Db = None,
) -> int:
    """Bring in sessions that were made elsewhere. Importing again adds only what is new.

    Formats are told by content: Opencode's database, export and JSON stream; the session files of Claude Code, Codex,
    Gemini CLI, Cline and pi; Aider's chat history; ATIF; asciicast v1 to v3; Harbor's job folders; and recorder's
    bundles and shared pages.
    """
    if not (paths or agent):
        raise UsageError("There is nothing to import. Give a file or a folder, or an agent's name after --from.")
    numbers = count(1)
    progress = (lambda _: print(f"\r{next(numbers)} ", end="\r", file=sys.stderr)) if sys.stderr.isatty() else None
    with open_store(db) as store:
        result = import_paths(store, paths or [], agent=agent and agent.lower(), progress=progress)
    if as_json:
        print_sessions_json(result.sessions)
    elif result.sessions:
        print(session_table(sorted(result.sessions, key=lambda session: session.started_at, reverse=True)[:SHOWN]))
    _report(result)
    return 1 if result.refused else 0


def _report(result: ImportResult) -> None:
    by_note: dict[str, list[str]] = {}
    for session in result.sessions:
        for text in session.notes:
            by_note.setdefault(text, []).append(session.short_id)
    for text, ids in list(by_note.items())[:SHOWN]:
        note(f"{some(ids)}: {text}")
    for refusal in result.refused:
        note(" ".join(refusal.splitlines()))
    if result.sessions or result.known:
        if result.passed_over:
            note(f"Passed over, as no session or one without steps: {some(list(map(str, result.passed_over)))}.")
        added = f"Imported {counted(len(result.sessions), 'session')}"
        note(added + (f"; {result.known} already in the store." if result.known else "."))
