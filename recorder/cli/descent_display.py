"""Show a rerun or a fork that has just ended."""

from recorder.cli.common import note, print_sessions_json
from recorder.cli.style import paint, session_table
from recorder.model.session import Session


def print_descendant(session: Session, *, as_json: bool) -> None:
    assert session.lineage is not None
    if as_json:
        print_sessions_json([session])
        return
    print(session_table([session]), paint(session.lineage.describe()), sep="\n\n")
    note(f"Read it with: recorder show {session.short_id}")
