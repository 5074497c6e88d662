import os
import subprocess
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from recorder.model.errors import RecorderError
from recorder.model.files import Entry
from recorder.model.session import Session, Setting
from recorder.store.blobs import secret_spans, write_blob
from recorder.store.changes import read_changes
from recorder.store.sessions import new_id, save_session
from recorder.store.trees import read_tree, write_tree
from recorder.workspace import diff, notifications, snapshots
from recorder.workspace.diff import FileDiff
from recorder.workspace.folders import snapshot_all, snapshot_folder
from recorder.workspace.history import overlay_of, tree_at
from recorder.workspace.restore import checkout, write_entries
from recorder.workspace.reusable import ReusableFolder
from recorder.workspace.watching import WorkspaceWatcher
from tests.support import files_in, git, write_files
from tests.workspace.trees import operations, perform


def start(store, root):
    first = snapshot_folder(store, root, "copy")
    setting = Setting(snapshots=True, start_tree=first.tree)
    session = Session(id=new_id(), agent="test", started_at=datetime.now(UTC), setting=setting)
    save_session(store, session)
    return session, WorkspaceWatcher(first.snapshots, session.id, 0)


def recorded(store, root, *rounds):
    session, watcher = start(store, root)
    with watcher:
        for steps in rounds:
            perform(root, steps)
            watcher.catch_up(thorough=False)
    assert watcher.notes() == []
    return session


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (("write", "a/b", b"x", 0o644), ("write", "a/b/c", b"y", 0o644)),
        (("write", "a/b", b"x", 0o644), ("link", "a/b", "nowhere")),
        (("write", "a/b", b"x", 0o644), ("write", "a", b"y", 0o644)),
        (("link", "a/b", "nowhere"), ("write", "a/b", b"y", 0o644)),
    ],
    ids=["file to folder", "file to link", "its folder to file", "link to file"],
)
def test_a_path_that_changes_kind_while_it_is_read_is_stored_by_the_next_scan(store, tmp_path_factory, first, second):
    root = tmp_path_factory.mktemp("tree")
    perform(root, [first])
    watched, settled = snapshots.Snapshots(store, root), snapshots.Snapshots(store, root)
    pending = {"a/b": [second]}
    watched.leave_out = lambda path, _: perform(root, pending.pop(path, []))  # called between lstat and open
    watched.scan()
    watched.scan()
    settled.scan()
    assert (pending, watched.notes(), watched.tree) == ({}, [], settled.tree)


@pytest.mark.parametrize("platform", ["linux", "darwin"])
@given(first=operations, rounds=st.lists(operations, max_size=3))
def test_any_tree_survives_snapshot_and_checkout(store, tmp_path_factory, monkeypatch, platform, first, rounds):
    monkeypatch.setattr(notifications, "SUPPORTED", platform == "linux")
    root, at_start, at_end = (tmp_path_factory.mktemp("tree") for _ in range(3))
    perform(root, first)
    before = files_in(root)
    session = recorded(store, root, *rounds)
    checkout(store, session, at_start, step=0)
    checkout(store, session, at_end)
    assert files_in(at_start) == before
    assert files_in(at_end) == files_in(root)


def as_git_sees(folder):
    states = files_in(folder).items()
    return {path: (mode == "link" or bool(mode & 0o100), data) for path, (mode, data) in states if data is not None}


@given(operations, st.lists(st.tuples(operations, operations), min_size=1, max_size=4))
def test_a_reused_folder_keeps_nothing_of_its_earlier_uses(store, tmp_path_factory, first, uses):
    base = tmp_path_factory.mktemp("base")
    perform(base, first)
    folder = ReusableFolder(store, snapshot_folder(store, base, "copy").tree, tmp_path_factory.mktemp("x") / "reused")
    for by_agent, by_check in uses:
        expected = tmp_path_factory.mktemp("expected")
        write_entries(store, folder.base, expected)
        session = recorded(store, expected, by_agent)
        folder.reset(overlay_of(read_changes(store, session.id)))
        assert files_in(folder.root) == files_in(expected)
        perform(folder.root, by_check)
    folder.close()


@pytest.mark.parametrize("trick", ["ln a/file other; printf lost > other; rm other", "mv a b; ln -s b a"])
def test_changes_behind_links_are_undone(store, tmp_path, trick):
    tree = write_tree(store, snapshot_all(store, write_files(tmp_path / "base", {"a/file": "kept"})))
    folder = ReusableFolder(store, tree, tmp_path / "reused")
    for _ in range(4):
        folder.reset({})
        assert (folder.root / "a/file").read_text() == "kept"
        subprocess.run(trick, shell=True, cwd=folder.root, check=True)


def test_an_edit_of_the_same_size_and_time_is_seen(store, tmp_path):
    file = write_files(tmp_path, {"file": "old"}) / "file"
    trees = set()
    for content in ("one", "two", "six"):
        file.write_text(content)
        os.utime(file, (1, 1))
        trees.add(snapshot_folder(store, tmp_path, "work").tree)
    assert len(trees) == 3


def test_more_changes_than_the_kernel_will_queue(store, tmp_path):
    session, watcher = start(store, tmp_path)
    with watcher:
        watcher.catch_up()
        with watcher._busy:
            write_files(tmp_path, {f"f{n}": "" for n in range(9000)})
        watcher.catch_up(thorough=False)
        assert len(tree_at(store, session)) == 9000


def test_recording_in_place_leaves_out_just_what_git_ignores(store, tmp_path):
    names = ["a.log", "keep.log", "forced.log", "build/x", "build/keep.log", "src/build", "src/b.tmp", "src/deep/c.tmp"]
    names += [
        "b.tmp",
        "out/x",
        "out/kept/y",
        "top",
        "src/top",
        "doc/a.txt",
        "doc/sub/b.md",
        "doc/sub/c.txt",
        "excluded",
    ]
    rules = "\ufeff*.log\r\n!keep.log\nbuild/\nout/*\n!out/kept\n/top\ndoc/**\n!doc/**/\n!*.md\n"
    git(tmp_path, "init")
    write_files(tmp_path, {**dict.fromkeys(names, "x"), ".gitignore": rules, "src/.gitignore": "*.tmp\n!deep/*.tmp"})
    write_files(tmp_path, {".git/info/exclude": "excluded"})
    git(tmp_path, "add", "-f", "forced.log")
    for folder in (tmp_path, tmp_path / "src", tmp_path / "doc"):
        tree = read_tree(store, snapshot_folder(store, folder, "work").tree)
        by_git = git(folder, "ls-files", "--cached", "--others", "--exclude-standard").split()
        assert sorted(path for path, entry in tree.items() if entry.blob) == sorted(by_git)


def test_a_later_snapshot_follows_changed_rules(store, tmp_path):
    write_files(tmp_path, {"a": "x", "b": "x", ".gitignore": "a"})
    assert set(read_tree(store, snapshot_folder(store, tmp_path, "work").tree)) == {"b", ".gitignore"}
    write_files(tmp_path, {".gitignore": "b"})
    assert set(read_tree(store, snapshot_folder(store, tmp_path, "work").tree)) == {"a", ".gitignore"}


def test_a_copy_holds_dependencies_and_repositories_but_no_secret_files(store, tmp_path):
    kept = [".venv/lib/site-packages/certifi/cacert.pem", "nested/.git/HEAD", ".env.example", "tests/fixture.pem"]
    write_files(tmp_path, {**dict.fromkeys([*kept, ".env", "api/.env.local", "prod.key"], "x"), ".gitignore": "*.key"})
    os.mkfifo(tmp_path / "pipe")
    tree = read_tree(store, snapshot_folder(store, tmp_path, "copy").tree)
    assert {path for path, entry in tree.items() if entry.blob} == {*kept, ".gitignore"}


def test_a_known_secret_is_located_but_not_altered(store, tmp_path):
    write_files(tmp_path, {"config": "key=0123456789abcdef\n"})
    entry = snapshot_all(store, tmp_path, [b"0123456789abcdef"])["config"]
    assert entry.blob == write_blob(store, b"key=0123456789abcdef\n")
    assert secret_spans(store, entry.blob) == [(4, 20)]


def test_a_file_past_the_limit_is_left_out_with_a_note(store, tmp_path, monkeypatch):
    monkeypatch.setattr(snapshots, "MAX_FILE_BYTES", 10**6)
    first = snapshot_folder(store, write_files(tmp_path, {"huge": b"x" * (10**6 + 1), "small": "x"}), "work")
    assert list(read_tree(store, first.tree)) == ["small"]
    assert first.snapshots.notes() == ["'huge' was not stored: it is larger than 1 MB."]


def test_nothing_is_written_outside_the_folder(store, tmp_path):
    outside, root = tmp_path / "outside", tmp_path / "root"
    outside.mkdir()
    root.mkdir()
    file, link = Entry(0o100644, write_blob(store, b"x")), Entry(0o120777, write_blob(store, bytes(outside)))
    write_entries(store, {"link": link, "link/file": file}, root)
    with pytest.raises(RecorderError, match="leads out"):
        write_entries(store, {"../outside/file": file}, root)
    assert list(outside.iterdir()) == []


@given(st.lists(st.integers(0, 9), max_size=60), st.lists(st.integers(0, 9), max_size=60))
def test_diffs_too_large_to_match_at_once_are_still_right(monkeypatch, old, new):
    monkeypatch.setattr(diff, "_MAX_COMPARISONS", 50)
    compared = FileDiff("f", "modified", *(b"".join(b"%d\n" % n for n in side) for side in (old, new)))
    lines = list(compared.old_lines)
    for old_start, old_end, new_start, new_end in reversed(compared.replacements):
        lines[old_start:old_end] = compared.new_lines[new_start:new_end]
    assert lines == compared.new_lines
