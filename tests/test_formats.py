"""What any release stored opens whole."""

import shutil

import pytest

from recorder.store import Store
from recorder.store.database import FORMAT_VERSION
from recorder.store.ratings import list_ratings
from recorder.store.sessions import list_sessions
from recorder.store.tapes import Tape
from recorder.store.terminal import read_events
from tests.faults.support import finished_sessions
from tests.support import ROOT, need_sandbox, recorder, recorder_json

SESSIONS = ROOT / "sessions"


def test_every_format_has_its_recording():
    assert {path.name for path in SESSIONS.glob("format-*")} == {f"format-{n + 1}" for n in range(FORMAT_VERSION)}


@pytest.mark.parametrize("name", ["store.db", "sessions.bundle", "page.html"])
def test_format_1(name, tmp_path):
    need_sandbox()
    db = ("--db", tmp_path / "opened.db")
    if name == "store.db":
        shutil.copy(SESSIONS / "format-1" / name, db[1])
    else:
        recorder("import", SESSIONS / "format-1" / name, *db)
    evidence = finished_sessions(db[1])
    assert len(evidence) == (1 if name == "page.html" else 3)

    with Store(db[1]) as store:
        by_model = {session.model: session for session in list_sessions(store)}
        session = by_model["scripted/overreach"]
        assert b"Edit soupault.toml" in b"".join(event.data for event in read_events(store, session.id))
        assert [rating.verdict for rating in list_ratings(store, session.id)] == ["bad"]
        if name != "page.html":
            tape = Tape(store, by_model[None].id)
            assert b"Name this." in tape.request(1) and b"Scripted session" in tape.response(1)
    assert b"Selected projects" in evidence[session.id]["files"]["site/projects/index.html"]
    assert (len(evidence[session.id]["session"]["steps"]), session.usage.input) == (9, 3500)

    before = recorder_json("list", *db)
    after = recorder_json("rescore", "--force", "--trust", *db)
    for key in ("outcome", "first_try", "corrections", "files", "usage"):
        assert [each[key] for each in after] == [each[key] for each in before]
    assert after[-1]["scores"]["in-scope"]["flagged_total"] == 8
