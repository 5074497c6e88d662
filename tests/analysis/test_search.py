from datetime import UTC, datetime

import pytest

from recorder.analysis.search import search
from recorder.model.session import Session
from recorder.model.transcript import Step
from recorder.store.search import unindexed_steps
from recorder.store.sessions import save_session
from recorder.store.steps import save_steps
from tests.support import recorder, recorder_json, refusal, write_files


def add(store, id, day, *steps):
    save_session(store, Session(id=id, agent="a", started_at=datetime(2026, 1, day, tzinfo=UTC)))
    fields = [{"kind": "text", "text": step} if isinstance(step, str) else step for step in steps]
    save_steps(store, id, [Step(n=n, **step) for n, step in enumerate(fields, 1)])


def found(store, text, **options):
    return [(hit.session, hit.step) for hit in search(store, text, **options)]


@pytest.fixture(params=["indexed", "read-only"])
def searched(request, store):
    call = {"kind": "tool", "tool": "bash", "text": "make", "arguments": {"script": ["one\ntwo"]}, "output": "Segfault"}
    add(
        store,
        "aa",
        2,
        'Use e.tags:split(",") OR NOT',
        call,
        "a  Race\ncondition in updateTimer",
        "ÉCOLE 数据库连接 x->y 50%",
    )
    add(store, "bb", 3, "split the race from the condition")
    add(store, "cc", 1, "race")
    store.db.execute(f"PRAGMA query_only={request.param == 'read-only'}")
    return store


@pytest.mark.parametrize(
    ("text", "hits"),
    [
        ("race", [("bb", 1), ("aa", 3), ("cc", 1)]),
        ("race condition", [("aa", 3)]),
        (':split(",")', [("aa", 1)]),
        ("OR NOT", [("aa", 1)]),
        ("race OR make", []),
        ('" * NEAR( ^ text:', []),
        ("segf", [("aa", 2)]),
        ("two", [("aa", 2)]),
        ("école", [("aa", 4)]),
        ("连接", [("aa", 4)]),
        ("->", [("aa", 4)]),
        ("%", [("aa", 4)]),
        ("_", []),
        ("R", [("bb", 1), ("aa", 3), ("cc", 1)]),
        ("timer", []),
    ],
)
def test_text_is_taken_literally_and_the_newest_session_comes_first(searched, text, hits):
    assert found(searched, text) == hits


def test_limit_and_within_words(searched):
    assert found(searched, "race", limit=1) == [("bb", 1)]
    (hit,) = search(searched, "timer", within_words=True)
    assert hit.snippet[slice(*hit.match)] == "Timer"


def test_the_index_follows_the_store(store):
    add(store, "aa", 1, "apple")
    assert found(store, "apple") == [("aa", 1)] and unindexed_steps(store) == 0
    add(store, "aa", 1, "pear")
    add(store, "bb", 2, "pear")
    assert found(store, "apple") == []
    add(store, "cc", 1, "pear")
    store.db.execute("PRAGMA query_only=true")
    assert found(store, "pear") == [("bb", 1), ("cc", 1), ("aa", 1)]


def test_a_deleted_session_leaves_no_word_behind(store):
    add(store, "aa", 1, "zanzibarian")
    add(store, "bb", 2, "other")
    assert found(store, "zanzibarian") == [("aa", 1)]
    store.close()
    recorder("delete", "aa")
    assert not any(b"anzibarian" in path.read_bytes() for path in store.path.parent.iterdir() if path.is_file())
    assert [hit["session"] for hit in recorder_json("search", "other")] == ["bb"]


def test_the_command_finds_what_only_a_diff_holds(tmp_path):
    write_files(tmp_path, {"a.txt": "unchanged\nold\n"})
    recorder("record", "--quiet", "--", "sed", "-i", "s/old/&est\\x1b[2J/", "a.txt", cwd=tmp_path)
    (hit,) = recorder_json("search", "oldest")
    assert (hit["step"], hit["place"]) == (1, "diff")
    shown = recorder("search", "oldest").stdout
    assert hit["session"][:8] in shown and "\x1b" not in shown
    assert recorder_json("search", "unchanged") == []
    assert "empty" in refusal("search", " ", status=2)
