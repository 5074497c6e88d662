import errno
import gzip
import hashlib
import json
import shutil
import subprocess
import sys

import pytest
from hypothesis import assume, given

from recorder.model.errors import RecorderError
from recorder.sharing.bundle_import import import_bundle
from recorder.sharing.export import export
from recorder.store.logs import save_log
from recorder.store.scratch import scratch_store
from tests.sharing.support import add_session, anthropic_key, bundle_of, gives_away, in_changing_colours, members, noise
from tests.support import git, need, recorder, refusal, write_files
from tests.workspace.test_snapshots import as_git_sees, recorded
from tests.workspace.trees import operations, perform

KEY = anthropic_key()


def printed_in(cast):
    events = map(json.loads, cast.split("\n")[1:-1])
    return "".join(text for _, kind, text in events if kind == "o")


def test_a_recorded_key_is_in_no_export(tmp_path, store):
    """The key is not in the environment, so nothing knows it while recording."""
    project = write_files(tmp_path / "project", {"notes.txt": "one\n"})
    write_files(tmp_path, {"key": KEY, "coloured": in_changing_colours(KEY)})
    script = (
        "import os, time\n"
        "for part in open('../coloured').read().split('\\x1b')[1:]: os.write(1, b'\\x1b' + part.encode()); time.sleep(0.003)\n"
        "open('config.py', 'w').write('K = %r' % open('../key').read())"
    )
    recorder("record", "--quiet", "--", sys.executable, "-c", script, cwd=project)
    assert gives_away(printed_in(recorder("export", "last", "--format", "cast", "--no-redact").stdout).encode(), KEY)

    cast = recorder("export", "last", "--format", "cast", "-o", "-").stdout
    assert printed_in(cast) == in_changing_colours("*" * len(KEY))
    assert not gives_away(recorder("export", "last", "--format", "atif").stdout.encode(), KEY)
    said = recorder("export", "last", "--format", "bundle", "--with-workspace", "-o", tmp_path / "b").stderr
    assert "Anthropic key" in said and "config.py" in said and "terminal" in said and "starting files" in said
    assert not gives_away(b"".join(members(tmp_path / "b").values()) + said.encode(), KEY)
    recorder("import", tmp_path / "b", "--db", tmp_path / "other.db")
    assert printed_in(
        recorder("export", "last", "--format", "cast", "--db", tmp_path / "other.db").stdout
    ) == printed_in(cast)

    line = refusal("export", "last", "--format", "patch", "-o", tmp_path / "p")
    assert "Anthropic key" in line and "config.py, line 1" in line and KEY not in line
    assert not (tmp_path / "p").exists()


def test_a_secret_seen_in_one_part_goes_from_all(tmp_path, store):
    password = noise(14) + "1"
    session = add_session(
        store,
        written={".env": f"DB_PASSWORD={password}\n", f"{password}.txt": password},
        setting={"ignores": {"rules": {"": [".env"]}}},
        printed=[password.encode()],
        output=f"it is {password}",
        notes=[password],
        scores={"builds": {"value": 0, "reason": password}},
    )
    save_log(store, session.id, {"log": json.dumps({"result": password}).encode()})
    recorder("export", session.id, "--format", "bundle", "--with-logs", "-o", tmp_path / "b")
    everything = b"".join(members(tmp_path / "b").values())
    assert password.encode() not in everything and b"DB_PASSWORD" not in everything
    assert b'{"result": "[REDACTED]"}' in everything
    assert password not in recorder("export", session.id, "--format", "cast").stdout


def test_a_cast_holds_exactly_what_was_printed_and_plays(tmp_path, store):
    text = f"\x1b[31mgrün\x1b[0m\r\n\x1b[6n commit {noise(40, alphabet='0123456789abcdef')}\u2028\r\n"
    session = add_session(store, printed=[bytes([byte]) for byte in text.encode()])
    export(store, [session.id], "cast", tmp_path / "a.cast")
    assert printed_in((tmp_path / "a.cast").read_text()) == text
    play = [sys.executable, "-m", "asciinema", "play", "--speed", "100", tmp_path / "a.cast"]
    assert subprocess.run(play, capture_output=True, check=True, stdin=subprocess.DEVNULL).stdout == text.encode()


def test_a_patch_applies_and_a_secret_that_it_does_not_show_is_no_obstacle(tmp_path, store):
    need("git")
    old = f"key = '{KEY}'\n" + "line\n" * 10
    written = {"a.py": old + "more\r\n", "new.bin": b"\0\1", "gone": None}
    session = add_session(store, start={"a.py": old, "gone": "x"}, written=written | {".git/config": "", ".venv/x": ""})
    export(store, [session.id], "patch", tmp_path / "p")
    folder = write_files(tmp_path / "copy", {"a.py": old, "gone": "x"})
    git(folder, "apply", tmp_path / "p")
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == {
        "a.py": written["a.py"].encode(),
        "new.bin": b"\0\1",
    }


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (f"{KEY}\n", ""),
        (f"{KEY}\n", f"{KEY}\nnext\n"),
        (b"\0", b"\0" + KEY.encode()),
        ("", "\n".join(KEY)),
        ("", gzip.compress(KEY.encode() * 2)),
    ],
    ids=["removed", "context", "binary", "wrapped", "compressed"],
)
def test_a_patch_that_would_show_a_secret_is_refused_and_the_old_file_stays(tmp_path, store, old, new):
    session = add_session(store, start={"f": old}, written={"f": new})
    folder = write_files(tmp_path / "out", {"p": "earlier"})
    with pytest.raises(RecorderError, match=r"Anthropic key\) in f"):
        export(store, [session.id], "patch", folder / "p")
    assert [path.read_text() for path in folder.iterdir()] == ["earlier"]
    export(store, [session.id], "patch", folder / "p", redact=False)
    assert (folder / "p").read_bytes().startswith(b"diff --git")


def is_looping_link(path):
    try:
        path.stat()
    except OSError as error:
        return error.errno == errno.ELOOP
    return False


@given(operations, operations)
def test_an_exported_patch_applies_with_git_and_gives_the_final_tree(store, tmp_path_factory, first, second):
    root, folder = tmp_path_factory.mktemp("tree"), tmp_path_factory.mktemp("patched")
    perform(root, first)
    # Git cannot put a folder in the place of a link that loops, even with a patch of its own.
    assume(not any(map(is_looping_link, root.rglob("*"))))
    copy = shutil.copytree(root, folder / "copy", symlinks=True)
    subprocess.run(["find", copy, "-mindepth", "1", "-type", "d", "-empty", "-delete"], check=True)  # as in a clone
    export(store, [recorded(store, root, second).id], "patch", folder / "patch")
    git(copy, "apply", "--allow-empty", folder / "patch")
    assert as_git_sees(copy) == as_git_sees(root)


def test_no_patch_is_made_of_a_file_that_came_redacted(store, tmp_path):
    session = add_session(store, written={"a.py": KEY})
    with scratch_store(store) as receiver:
        import_bundle(receiver, bundle_of(store, tmp_path, session))
        with pytest.raises(RecorderError, match=r"removed from a\.py"):
            export(receiver, [session.id], "patch", tmp_path / "p")


def test_wrong_requests(tmp_path, store):
    id = add_session(store).id
    assert "one session" in refusal("export", id, id, "--format", "cast", status=2)
    assert "--format bundle" in refusal("export", id, "--format", "atif", "--with-logs", status=2)
    assert "contradict" in refusal("export", id, "--format", "atif", "--redact", "x", "--no-redact", status=2)
    assert "No session" in refusal("export", "zzz", "--format", "cast")
    assert "is a folder" in refusal("export", id, "--format", "cast", "-o", tmp_path)
    assert "Cannot write" in refusal("export", id, "--format", "cast", "-o", tmp_path / "no" / "x")
    assert "the store itself" in refusal("export", id, "--format", "cast", "-o", store.path)


def test_keys_all_through_a_long_output_go_when_several_cores_look(tmp_path):
    keys = [f"ghp_{hashlib.sha256(bytes([n])).hexdigest()[:30]}Zq7Xw2" for n in range(30)]
    write_files(tmp_path, {"output": "".join(f"{key}\n" + "an ordinary line\n" * 30_000 for key in keys)})
    recorder("record", "--quiet", "--", "cat", tmp_path / "output", cwd=write_files(tmp_path / "here", {"x": ""}))
    cast = recorder("export", "last", "--format", "cast").stdout
    printed = "".join(json.loads(line)[2] for line in cast.splitlines()[1:])
    assert (printed.count("*" * 40), printed.count("ghp_")) == (30, 0)
