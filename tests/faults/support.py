"""What must hold of a store after any fault."""

import json

from recorder.store import Store
from recorder.store.blobs import read_blob
from recorder.store.logs import read_log
from recorder.store.sessions import list_sessions, load_session
from recorder.store.terminal import read_events
from recorder.workspace.history import tree_at
from recorder.workspace.session_diff import session_diff


def evidence(store, id):
    """All that a session holds apart from its scores. Reading it proves that nothing it refers to is missing."""
    session = load_session(store, id)
    tree = tree_at(store, session) if session.setting.start_tree else {}
    return {
        "session": session.model_dump(include={"status", "started_at", "exit_code", "files", "usage", "steps"}),
        "terminal": list(read_events(store, id)),
        "log": read_log(store, id),
        "files": {path: entry.blob and read_blob(store, entry.blob) for path, entry in tree.items()},
        "diff": [diff.unified() for diff in session_diff(store, session)],
    }


def finished_sessions(path=None):
    """The evidence of each, from a store that is checked to be sound."""
    with Store(path) as store:
        assert store.db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert store.db.execute("PRAGMA foreign_key_check").fetchall() == []
        everything = {session.id: evidence(store, session.id) for session in list_sessions(store)}
    assert all(each["session"]["status"] != "running" for each in everything.values())
    return {id: each for id, each in everything.items() if each["session"]["status"] == "finished"}


def cast(lines, seed=0):
    header = {"version": 2, "width": 80, "height": 24, "timestamp": 1_700_000_000 + seed}
    return "\n".join(map(json.dumps, [header, *([n / 10, "o", f"{seed} line {n}\r\n"] for n in range(lines))]))
