import json

import pexpect
import pytest

from recorder.importing import import_paths
from recorder.store.terminal import read_events
from tests.support import RECORDER, recorder

V1 = '{\n "version": 1, "width": 100, "height": 30,\n "stdout": [\n [0.5, "hé"],\n [1, "llo"]\n ]\n}\n'
V2 = '{"version": 2, "width": 100, "height": 30, "timestamp": 1760000000}\n[0.5, "o", "hé"]\n[1.5, "o", "llo"]\n'
V3 = '{"version": 3, "term": {"cols": 100, "rows": 30}}\n# a comment\n[0.5, "o", "hé"]\n[1, "o", "llo"]\n'


def imported(store, tmp_path, text):
    (tmp_path / "cast").write_bytes(text.encode())
    (session,) = import_paths(store, [tmp_path / "cast"]).sessions
    return session, list(read_events(store, session.id))


@pytest.mark.parametrize("cast", [V1, V2, V3])
def test_every_version_gives_the_same_events(cast, store, tmp_path):
    session, events = imported(store, tmp_path, "\ufeff" + cast.replace("\n", "\r\n"))
    assert events == [(0.5, "o", "hé".encode()), (1.5, "o", b"llo")]
    assert (session.setting.columns, session.setting.rows, session.duration_s, session.notes) == (100, 30, 1.5, [])
    (tmp_path / "clean").write_text(cast)
    assert import_paths(store, [tmp_path / "clean"]).known == 1


def test_other_events_and_a_cut(store, tmp_path):
    session, events = imported(
        store, tmp_path, V3 + '[1, "r", "50x10"]\n[0, "m", "here"]\n[1, "z", ""]\n[1, "x", "3"]\n[1, "o", "a'
    )
    assert events[2:] == [(2.5, "r", b"50x10"), (2.5, "m", b"here")]
    assert (session.exit_code, session.duration_s, len(session.notes)) == (3, 4.5, 2)


def test_a_marker_with_no_label_is_exported_again(store, tmp_path):
    imported(store, tmp_path, V2 + '[2, "m", ""]\n')
    lines = recorder("export", "last", "--format", "cast", "-o", "-").stdout.splitlines()
    assert [2, "m", ""] in map(json.loads, lines)


def test_a_credential_split_between_events_is_masked(store, tmp_path, monkeypatch):
    monkeypatch.setenv("ACME_TOKEN", "0123456789abcdefghij")
    _, events = imported(store, tmp_path, V2 + '[2, "o", " 0123456789"]\n[2.5, "m", "x"]\n[3, "o", "abcdefghij."]\n')
    assert b"".join(event.data for event in events if event.kind == "o").decode() == "héllo " + "*" * 20 + "."
    assert [event.at_s for event in events] == sorted(event.at_s for event in events)


def test_a_header_that_is_not_the_first_record_is_refused(store, tmp_path):
    (tmp_path / "cast").write_text('{"other": 1}\n' + V2)
    (refusal,) = import_paths(store, [tmp_path / "cast"]).refused
    assert "is not a session" in refusal


def test_stopping_a_replay_is_no_failure(store, tmp_path):
    imported(store, tmp_path, V2 + '[600, "o", "never"]\n')
    player = pexpect.spawn(RECORDER, ["replay", "last", "--idle=0"], encoding="utf-8")
    player.expect("hé")
    player.sendintr()
    assert "could not play" not in player.read()
    assert player.wait() == 0
