from typing import Annotated

import typer

from recorder.cli.common import AsJson, Db, SessionId, new_app, note, open_store, print_json
from recorder.cli.style import diff_lines, paint
from recorder.store.sessions import load_session
from recorder.workspace.session_diff import session_diff, step_diff

app = new_app()


@app.command()
def diff(
    id: SessionId,
    step: Annotated[int | None, typer.Option(help="Only what this step changed.")] = None,
    as_json: AsJson = False,
    db: Db = None,
) -> None:
    """Show what a session changed. For a patch that applies exactly, use `export --format patch`."""
    with open_store(db) as store:
        session = load_session(store, id, steps=False)
        diffs = list(session_diff(store, session)) if step is None else step_diff(store, session, step)
    if diffs and not session.setting.snapshots:
        note("This session has no snapshots: these are the edits that its tool calls describe.")
    if as_json:
        print_json([{**each.summary.model_dump(), "diff": each.unified()} for each in diffs])
        return
    for each in diffs:
        print(paint("--- " + ("/dev/null" if each.status == "added" else f"a/{each.path}"), bold=True))
        print(paint("+++ " + ("/dev/null" if each.status == "deleted" else f"b/{each.path}"), bold=True))
        for line in diff_lines(each):
            print(line)
    if not diffs:
        note("No files were changed.")
