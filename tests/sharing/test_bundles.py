import json
import os
import resource
import zipfile
from contextlib import suppress
from datetime import UTC, datetime

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from recorder.model.errors import RecorderError
from recorder.model.files import Entry
from recorder.model.score import Rating, Score
from recorder.model.tape import Exchange
from recorder.model.task import Check, Start, Task
from recorder.sandbox.container.layers import Details, Layer, read_layer, with_layer
from recorder.sharing import bundle_format
from recorder.sharing.bundle_archive import is_bundle
from recorder.sharing.bundle_import import import_bundle
from recorder.sharing.outgoing import outgoing
from recorder.sharing.redaction import Redactor
from recorder.store import Store
from recorder.store.blobs import blob_hash, compress, read_blob
from recorder.store.changes import read_changes
from recorder.store.deleting import delete_sessions
from recorder.store.logs import read_log, save_log
from recorder.store.ratings import add_rating, list_ratings
from recorder.store.scores import ScoreRecord, append_scores, score_history
from recorder.store.scratch import scratch_store
from recorder.store.sessions import list_sessions, load_session, save_session
from recorder.store.tapes import Tape, TapeWriter
from recorder.store.terminal import read_events
from recorder.store.trees import read_tree
from recorder.tasks.stored import store_task, task_of
from recorder.web.share import share
from recorder.workspace.history import tree_at
from tests.sharing.support import (
    FILE,
    LINK,
    add_session,
    anthropic_key,
    bundle_of,
    edit_session,
    entry,
    gives_away,
    members,
    repack,
)
from tests.support import recorder, recorder_json, refusal, write_files
from tests.workspace.trees import NAMES, contents

NOW = datetime(2027, 1, 2, tzinfo=UTC)


@pytest.fixture
def receiver(tmp_path):
    with Store(tmp_path / "receiver.db") as opened:
        yield opened


def with_task(store, session, folder):
    files = {"tests/check.sh": "true", "solution/solve.sh": "the answer", ".env": "A=1"}
    task = Task(
        name="t",
        prompts=["Do it."],
        checks=[Check(name="c", run="true")],
        folder=write_files(folder, files),
        start=Start(folder=folder, git=str(folder), in_place=True),
        builtin=True,
    )
    _, session.setting.task_spec, session.setting.task_files = store_task(store, task)
    save_session(store, session)
    return session


def rating(id, session, other=None):
    verdict = "better" if other else "good"
    return Rating(id=id, session_id=session.id, other_id=other and other.id, rater="a", rated_at=NOW, verdict=verdict)


files = st.dictionaries(st.sampled_from(NAMES), st.one_of(contents, st.just(("a",))))


@given(start=files, written=files, printed=st.lists(st.binary(), max_size=5), output=st.text())
def test_a_bundle_round_trips(store, tmp_path, start, written, printed, output):
    with scratch_store(store) as sender, scratch_store(store) as receiver:
        session = add_session(sender, start=start, written=written, printed=printed, output=output)
        import_bundle(receiver, bundle_of(sender, tmp_path, session, workspace=True, redact=False))
        assert load_session(receiver, session.id) == session.model_copy(update={"imported": True})
        assert list(read_events(receiver, session.id)) == list(read_events(sender, session.id))
        assert read_changes(receiver, session.id) == read_changes(sender, session.id)
        for _, blob in tree_at(sender, session).values():
            assert read_blob(receiver, blob) == read_blob(sender, blob)


def test_share_import_and_rescore_gives_the_same_verdicts(tmp_path):
    recorder("run", "project-card", "-a", "oracle", "-a", "nop", "--no-sandbox")
    sent = {session["id"]: session for session in recorder_json("list")}
    assert {session["outcome"] for session in sent.values()} == {"passed", "failed"}
    recorder("export", *sent, "--format", "bundle", "--with-workspace", "-o", tmp_path / "b")
    elsewhere = ("--db", tmp_path / "other.db")
    recorder("import", tmp_path / "b", *elsewhere)
    for session in recorder_json("rescore", *sent, "--trust", "--no-sandbox", *elsewhere):
        values = {name: score["value"] for name, score in session["scores"].items()}
        assert session["outcome"] == sent[session["id"]]["outcome"]
        assert values == {name: score["value"] for name, score in sent[session["id"]]["scores"].items()}
    with Store(elsewhere[1]) as other:
        taken_here = [record for id in sent for record in score_history(other, id) if record.inputs]
        assert "cards" in {record.name for record in taken_here}


def test_by_default_only_the_changed_files_go_and_never_ignored_ones(store, tmp_path):
    start = {"changed": "old", "untouched": "the rest", "build/out": "ignored", ".git/config": "git's"}
    written = {"changed": "new", "build/new": "ignored", ".git/HEAD": "git's", "outward": ("/etc/hosts",)}
    session = add_session(store, start=start, written=written, setting={"ignores": {"rules": {"": ["build/"]}}})
    with_task(store, session, tmp_path / "task")
    save_log(store, session.id, {"log": b"native"})
    optional = {b"the rest", b"true", b"the answer", b"native"}

    def held(**asked):
        parts = set(members(bundle_of(store, tmp_path, session, **asked)).values())
        assert {b"old", b"new"} <= parts
        assert parts.isdisjoint({b"ignored", b"git's", b"/etc/hosts", b"A=1"})
        assert os.fsencode(tmp_path) not in b"".join(parts)
        return parts & optional

    assert held() == set()
    assert held(workspace=True) == {b"the rest", b"true"}
    assert held(solution=True, logs=True) == optional
    with outgoing(store, [session.id]) as out:
        assert "lead out of their folder: outward" in "".join(out.summary())


def test_a_redacted_file_is_marked_and_scores_and_tapes_are_redacted(store, receiver, tmp_path):
    key = anthropic_key()
    session = add_session(store, start={"same": key, "clean": "x"}, written={"copy": key})
    append_scores(store, session.id, [ScoreRecord(NOW, "v", 1, "c", "inputs", Score(value=0, reason=key))])
    writer = TapeWriter(store, session.id)
    for messages in ([key], [key, "again"]):
        writer.add(Exchange(started_s=0, path=f"/{key}"), json.dumps({"messages": messages}).encode(), key.encode())
    assert not any("/tape/" in name for name in members(bundle_of(store, tmp_path, session)))
    (arrived,) = import_bundle(receiver, bundle_of(store, tmp_path, session, workspace=True, tape=True))
    assert arrived.redacted_files == ["copy", "same"]
    assert read_blob(receiver, tree_at(receiver, arrived)["same"].blob) == b"[REDACTED]"
    assert score_history(receiver, session.id) == [
        ScoreRecord(NOW, "v", 1, "c", None, Score(value=0, reason="[REDACTED]"))
    ]
    tape, masked = Tape(receiver, session.id), "*" * len(key)
    assert (tape.exchanges[1].path, tape.response(2).decode()) == ("/[REDACTED]", masked)
    assert json.loads(tape.request(2)) == {"messages": [masked, "again"]}


def in_a_container(store, files, **layer):
    entries = {path: entry(store, content) for path, content in files.items()} | {"run/pipe": Entry(0o010644, "")}
    first = with_layer(store, None, Layer(home="/root"))
    outside = with_layer(store, first, Layer(entries, dict.fromkeys(entries, Details(uid=7)), **layer))
    setting = {"sandbox": "container", "image": "0f" * 32, "workdir": "/usr", "outside_tree": outside}
    return add_session(store, written={"a": "new"}, setting=setting)


def test_what_changed_in_a_container_travels_redacted_and_is_deleted(store, receiver, tmp_path, monkeypatch):
    monkeypatch.setattr(Redactor, "for_this_machine", lambda extra: Redactor(home="/root"))
    key, script = anthropic_key(), b"#!/root/.venv/bin/python"
    files = {"etc/app": key, f"tmp/{key}": "x", "bin/tool": script, "bin/link": ("/etc/app",)}
    private = {"root/.ssh/config": "private", "srv/repository/.git/HEAD": "private"}
    session = in_a_container(store, files | private, removed=["etc/motd"], unsaved=[f"a process ({key})"])
    (small,) = import_bundle(receiver, bundle_of(store, tmp_path, session))
    assert (small.setting.outside_tree, small.setting.image) == (None, session.setting.image)

    bundle = bundle_of(store, tmp_path, session, workspace=True)
    assert not gives_away(b"".join(members(bundle).values()), key) and b"private" not in members(bundle).values()
    (arrived,) = import_bundle(receiver, bundle)
    assert arrived.redacted_files == ["/etc/app", "/tmp/[REDACTED]"]
    assert (arrived.setting.withheld, arrived.setting.workdir) == (["/root/.ssh", "/srv/repository/.git"], "/usr")
    layer = read_layer(receiver, arrived.setting.outside_tree)
    assert {path: read_blob(receiver, blob) for path, (_, blob) in layer.files.items() if blob} == {
        "etc/app": b"[REDACTED]", "tmp/[REDACTED]": b"x", "bin/tool": script, "bin/link": b"/etc/app",
    }  # fmt: skip
    assert (layer.removed, layer.details["tmp/[REDACTED]"].uid) == (["etc/motd"], 7)
    assert read_layer(receiver, arrived.setting.outside_tree, 0).home == "/root"

    delete_sessions(receiver, [session.id])
    assert receiver.db.execute("SELECT hash FROM blobs").fetchall() == []


def test_a_terminal_that_a_page_left_out_comes_with_a_later_bundle(store, receiver, tmp_path):
    session = add_session(store, printed=[b"long" * 100])
    (arrived,) = import_bundle(receiver, bundle_of(store, tmp_path, session, max_terminal_bytes=100))
    assert "too large" in arrived.notes[0] and list(read_events(receiver, session.id)) == []
    (arrived,) = import_bundle(receiver, bundle_of(store, tmp_path, session))
    assert arrived.notes == [] and list(read_events(receiver, session.id)) == list(read_events(store, session.id))


def test_importing_again_adds_only_what_is_new(store, receiver, tmp_path):
    session, rival = with_task(store, add_session(store, start={"a": "x"}), tmp_path / "task"), add_session(store)
    add_rating(store, rating("verdict", session))
    add_rating(store, rating("vote", session, rival))
    save_log(store, session.id, {"log": b"native"})
    small = bundle_of(store, tmp_path, session, name="small")
    assert [each.setting.start_tree for each in import_bundle(receiver, small)] == [None]
    assert [each.id for each in list_ratings(receiver)] == ["verdict"]
    before = list(receiver.db.iterdump())
    assert import_bundle(receiver, small) == []
    assert list(receiver.db.iterdump()) == before

    completed, _ = import_bundle(receiver, bundle_of(store, tmp_path, session, rival, workspace=True, logs=True))
    assert import_bundle(receiver, small) == []
    assert list(tree_at(receiver, completed)) == ["a"]
    assert set(read_tree(receiver, task_of(receiver, completed).files)) == {"tests", "tests/check.sh"}
    assert read_log(receiver, session.id) == {"log": b"native"}
    assert len(list_ratings(receiver)) == 2

    add_rating(receiver, rating("theirs", session))
    own = load_session(store, session.id)
    import_bundle(store, bundle_of(receiver, tmp_path, session, workspace=True))
    assert load_session(store, session.id) == own
    assert len(list_ratings(store)) == 3


def test_a_page_is_read_as_its_bundle(store, receiver, tmp_path):
    session = add_session(store)
    share(store, [session.id], tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    write_files(
        tmp_path, {"saved": "\ufeff" + page.replace("\n", "\r\n"), "cut": page[:-99], "other": "<html>", "empty": ""}
    )
    assert [is_bundle(tmp_path / name) for name in ("saved", "cut", "other", "empty", ".")] == [True] * 2 + [False] * 3
    assert "cut short" in refusal("import", tmp_path / "cut")
    assert [each.id for each in import_bundle(receiver, tmp_path / "saved")] == [session.id]


def test_no_path_in_a_bundle_names_a_file_of_the_receiver(store, receiver, tmp_path):
    session = with_task(store, add_session(store), tmp_path / "task")
    bundle = bundle_of(store, tmp_path, session, workspace=True)

    def point_here(packed, parts):
        parts[f"blobs/{session.setting.task_spec}.zst"] = read_blob(store, session.setting.task_spec)
        paths = {"source": str(tmp_path), "workdir": str(tmp_path), "task_spec": session.setting.task_spec}
        packed["session"]["setting"] |= paths

    edit_session(bundle, point_here)
    (arrived,) = import_bundle(receiver, bundle)
    task = task_of(receiver, arrived).task
    assert (arrived.imported, arrived.setting.source, arrived.setting.workdir) == (True, None, None)
    assert (task.folder, task.start, task.builtin) == (None, Start(), False)


def changed(**fields):
    return lambda packed, _: packed["changes"][0].update(fields)


def linked(target, path="d/link"):
    def edit(packed, parts):
        parts[f"blobs/{blob_hash(target)}.zst"] = target
        packed["changes"][0].update(path=path, after=[LINK, blob_hash(target)])

    return edit


def started_with(page, tree="start_tree"):
    def edit(packed, parts):
        root = blob_hash(page).encode()
        parts.update({f"blobs/{blob_hash(each)}.zst": each for each in (page, root)})
        packed["session"]["setting"][tree] = blob_hash(root)

    return edit


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (changed(path="../x"), "leads out"),
        (changed(path="/tmp/x"), "leads out"),
        (changed(path="a/%2e%2e/%2e%2e/x"), "leads out"),
        (changed(path=".GIT/hooks/pre-commit"), ".git"),
        (started_with(b"40755  ../x\0"), "leads out"),
        (started_with(b"40755  0/files/../x\0", "outside_tree"), "leads out"),
        (started_with(b"40755  0/files/x\0", "outside_tree"), "layers"),
        (started_with(b"100644 %s 0/layer.json\0" % blob_hash(b"new").encode(), "outside_tree"), "damaged"),
        (lambda packed, _: packed["session"]["setting"].update(image="--privileged"), "digest"),
        (linked(b"/etc"), "link 'd/link' leads out"),
        (linked(b"../.."), "leads out"),
        (linked(b"other/.."), "leads out"),
        (changed(after=[0o020644, blob_hash(b"new")]), "neither a file"),
        (changed(after=[FILE, blob_hash(b"only the receiver's")]), "is missing"),
        (changed(step=9), "step"),
        (changed(at_s=float("nan")), "out of range"),
        (lambda packed, _: packed["session"].update(outcome="won"), "session.outcome"),
        (lambda _, parts: parts.update({f"blobs/{blob_hash(b'new')}.zst": b"other"}), "does not match its hash"),
        (lambda _, parts: parts.update({"../x.zst": b""}), "leads out"),
        (lambda _, parts: parts.update({"recorder-bundle.json": b'{"format": 2}'}), "newer recorder"),
    ],
)
def test_a_bad_bundle_is_refused_whole(store, receiver, tmp_path, edit, reason):
    add_session(receiver, start={"private": "only the receiver's"})
    before = list(receiver.db.iterdump())
    bundle = bundle_of(store, tmp_path, add_session(store, written={"a": "new"}))
    edit_session(bundle, edit)
    with pytest.raises(RecorderError, match=reason):
        import_bundle(receiver, bundle)
    assert list(receiver.db.iterdump()) == before


def test_one_that_unpacks_past_the_limit_is_refused_before_it_is_unpacked(store, receiver, tmp_path):
    def declaring(length):  # a zstd frame's header, with nothing behind it
        return zstandard.FRAME_HEADER + b"\xe0" + length.to_bytes(8, "little")

    for lengths in ([10**12], [800_000_000] * 7):
        bundle = bundle_of(store, tmp_path, add_session(store))
        with zipfile.ZipFile(bundle, "a") as archive:
            for n, length in enumerate(lengths):
                archive.writestr(f"blobs/{n}.zst", declaring(length))
        with pytest.raises(RecorderError, match="more than the limit"):
            import_bundle(receiver, bundle)


def zeros(length):
    frame = zstandard.ZstdCompressor(level=1).compressobj(length)
    return b"".join([*(frame.compress(bytes(1_000_000)) for _ in range(length // 1_000_000)), frame.flush()])


@pytest.mark.parametrize(
    ("added", "reason"),
    [
        (lambda _: dict.fromkeys((f"blobs/{n}.zst" for n in range(10)), zeros(600_000_000)), "limit of 5.0 GB"),
        (lambda _: {"blobs/0.zst": zeros(600_000_000)}, "does not match its hash"),
        (
            lambda _: {"blobs/0.zst": zeros(600_000_000).replace((600_000_000).to_bytes(4, "little"), b"\1\0\0\0")},
            "damaged",
        ),
        (lambda id: {f"sessions/{id}/session.json.zst": zeros(490_000_000)}, "not enough memory"),
        (lambda id: {f"sessions/{id}/session.json.zst": compress(b"[" + b"{}," * 20_000_000 + b"0]")}, "more values"),
    ],
    ids=["past the limit", "below it", "lying about its size", "long JSON", "many values"],
)
def test_a_small_file_that_unpacks_to_a_lot_is_refused_under_a_memory_cap(store, tmp_path, added, reason):
    session = add_session(store)
    parts = members(bundle_of(store, tmp_path, session))
    packed = {name: compress(data) if name.endswith(".zst") else data for name, data in parts.items()}
    with zipfile.ZipFile(tmp_path / "bomb", "w") as archive:
        for name, data in (packed | added(session.id)).items():
            archive.writestr(name, data)

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (450_000_000, 450_000_000))

    assert reason in refusal("import", tmp_path / "bomb", "--db", tmp_path / "other.db", preexec_fn=cap)


def test_one_past_the_limit_is_not_written_either(store, tmp_path, monkeypatch):
    monkeypatch.setattr(bundle_format, "MAX_UNPACKED_BYTES", 10_000)
    with pytest.raises(RecorderError, match="more than a bundle holds"):
        bundle_of(store, tmp_path, add_session(store, written={"a": "x " * 10_000}))
    assert not list(tmp_path.iterdir())


@pytest.fixture
def whole(store, tmp_path):
    session = add_session(store, start={"a": "x", "l": ("a",)}, written={"a": "y"}, printed=[b"one", b"two"])
    session.setting.outside_tree = with_layer(store, None, Layer({"etc/b": entry(store, "z")}, {"etc/b": Details()}))
    TapeWriter(store, session.id).add(Exchange(started_s=0), b'{"model": "m"}', b"answer")
    add_rating(store, rating("r", with_task(store, session, tmp_path / "task")))
    append_scores(store, session.id, [ScoreRecord(NOW, "v", 1, "c", None, Score(value=1))])
    return bundle_of(store, tmp_path, session, workspace=True, name="whole")


def imports_or_is_refused(store, bundle):
    """What gets in must be readable by the rest of the program."""
    with scratch_store(store) as receiver:
        try:
            arrived = import_bundle(receiver, bundle)
        except RecorderError as error:
            assert "\n" not in str(error)
            assert list_sessions(receiver) == []
            return False
        for session in arrived:
            score_history(receiver, session.id)
            with suppress(RecorderError):
                bundle_of(receiver, bundle.parent, session, workspace=True, name="again")
        return True


@given(st.data())
def test_fuzzed_bytes(store, whole, data):
    content = bytearray(whole.read_bytes())
    place = st.integers(0, len(content) - 1)
    bundle = whole.with_name("fuzzed")
    bundle.write_bytes(content[: data.draw(place)])
    assert not imports_or_is_refused(store, bundle)
    for at, byte in data.draw(st.lists(st.tuples(place, st.integers(0, 255)), min_size=1, max_size=4)):
        content[at] = byte
    bundle.write_bytes(content)
    imports_or_is_refused(store, bundle)


def leaves(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(item, dict | list):
            yield from leaves(item)


odd_values = st.sampled_from([None, "", "x", "\0", "\ud800", "0001-01-01T00:00:00+14:00", -1, 10**30, 1e999, [], {}])


@given(st.data())
def test_fuzzed_parts(store, whole, data):
    bundle, parts = whole.with_name("fuzzed"), members(whole)
    name = data.draw(st.sampled_from(sorted(parts)))
    repack(bundle, parts | {name: parts[name][: data.draw(st.integers(0, 40))] + data.draw(st.binary(max_size=20))})
    imports_or_is_refused(store, bundle)

    def spoil(packed, _):
        holder, key = data.draw(st.sampled_from(list(leaves(packed))))
        holder[key] = data.draw(odd_values)

    repack(bundle, parts)
    edit_session(bundle, spoil)
    imports_or_is_refused(store, bundle)
