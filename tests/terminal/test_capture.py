import json
import os
import random
import signal
import subprocess
import sys
from datetime import UTC, datetime
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from recorder.model.command import Command, Halt
from recorder.model.session import Session
from recorder.model.terminal import Event
from recorder.store.sessions import new_id, save_session
from recorder.store.terminal import read_events
from recorder.terminal import descendants
from recorder.terminal.capture import capture
from recorder.terminal.masking import StreamMasker
from recorder.terminal.recording import TerminalRecording
from recorder.terminal.spawning import start_without_fork
from recorder.terminal.text import DrawingFilter, plain_text
from tests.support import RECORDER, processes_with, recorder, recorder_json, wait_until

KEY = "k3y-" + "m0;[9abcdefXYZ" * 2


def new_recording(store, secrets=()):
    session = Session(id=new_id(), agent="sh", started_at=datetime.now(UTC))
    save_session(store, session)
    return session.id, TerminalRecording(store, session.id, secrets)


def printed(store, session_id):
    return b"".join(event.data for event in read_events(store, session_id) if event.kind == "o")


def run_shell(store, folder, script, **options):
    session_id, recording = new_recording(store)
    with recording:
        ended = capture(Command(["sh", "-c", script], os.environ, folder), recording, (100, 30), **options)
    return ended, printed(store, session_id)


def test_every_byte_survives_and_the_tail_is_not_lost(store, tmp_path):
    data = random.Random(1).randbytes(3_000_000)
    (tmp_path / "data").write_bytes(data)
    ended, output = run_shell(store, tmp_path, "stty -opost </dev/tty; cat data; exit 7")
    assert (ended.code, ended.signal) == (7, None)
    assert output == data


def test_the_prompt_arrives_whole_and_the_pty_has_its_size(store, tmp_path):
    _, output = run_shell(store, tmp_path, "wc -c; stty size </dev/tty", stdin=b"x" * 300_000)
    assert output.split() == [b"300000", b"30", b"100"]


@pytest.mark.parametrize("how", ["in a folder", "without a fork"])
def test_a_program_gets_its_terminal_and_usual_signals_and_no_other_file_of_ours(store, tmp_path, monkeypatch, how):
    if how == "without a fork" and sys.platform == "linux":
        monkeypatch.setattr("pty.fork", Mock(side_effect=AssertionError))
    with open(tmp_path / "private", "w") as private:
        os.set_inheritable(private.fileno(), True)
        script = f"cat; stty size </dev/tty >&2; [ -e /dev/fd/{private.fileno()} ] && echo leaked; kill -PIPE $$"
        ended, output = run_shell(store, tmp_path if how == "in a folder" else None, script, stdin=b"prompt ")
    assert (output, ended.signal) == (b"prompt 30 100\r\n", signal.SIGPIPE)


def test_a_word_reaches_a_program_whole_or_not_at_all(store):
    assert run_shell(store, None, "printf %s 'é \udcff'")[1] == b"\xc3\xa9 \xff"
    with pytest.raises(ValueError, match="null byte"):
        run_shell(store, None, "echo a\0b")


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a fork starts the program")
@pytest.mark.parametrize("name", ["", "A=B"])
def test_a_variable_cannot_pass_for_another(name):
    with pytest.raises(ValueError, match="variable name"):
        start_without_fork(["/bin/true"], {name: "x"}, (80, 24), None)


def test_death_by_signal_is_kept(store, tmp_path):
    ended, _ = run_shell(store, tmp_path, "kill -PIPE $$")
    assert (ended.code, ended.signal) == (None, signal.SIGPIPE)


@pytest.mark.parametrize("adopting", [True, False], ids=["subreaper", "portable"])
@pytest.mark.parametrize("ending", ["exits", "halted"])
def test_no_descendant_survives(store, tmp_path, monkeypatch, adopting, ending):
    if not adopting:
        monkeypatch.setattr(descendants, "adopt_orphans", lambda adopt: False)
    duration = f"600.{os.getpid()}"
    bystander = subprocess.Popen(["sleep", "600"], start_new_session=True)
    script = f"""trap '' TERM HUP
        sleep {duration} & (setsid sleep {duration} &) ; env -i setsid sleep {duration} &
        while [ ! -e go ]; do sleep 0.02; done; [ {ending} = exits ] || wait"""

    def watch():
        if (tmp_path / "go").exists():
            return Halt("timeout", "too slow") if ending == "halted" else None
        if len(processes_with(duration)) == 3 and (tmp_path / "seen").exists():
            (tmp_path / "go").touch()
        (tmp_path / "seen").touch()
        return None

    try:
        ended, _ = run_shell(store, tmp_path, script, watch=watch)
        assert (ended.halt is not None) == (ending == "halted")
        assert processes_with(duration) == []
        assert bystander.poll() is None
    finally:
        bystander.kill()
        bystander.wait()


@given(st.lists(st.tuples(st.binary(max_size=50), st.booleans())))
def test_any_stream_survives_any_chunking(store, chunks):
    session_id, recording = new_recording(store, [KEY.encode()])
    with recording:
        for data, flush in [*chunks, (KEY[:9].encode(), True)]:
            recording.add("o", data)
            if flush:
                recording.flush()
    assert printed(store, session_id) == b"".join(data for data, _ in chunks) + KEY[:9].encode()


@given(st.lists(st.integers(1, 40), min_size=1), st.sampled_from(["", "\x1b[1;31m", "\x1b[38;2;1;2;3m"]))
def test_a_known_key_is_masked_however_it_is_split_or_coloured(sizes, colour):
    def line(key):
        return f"key {''.join(colour + character for character in key)} and k3y again\r\n".encode()

    masker, rest, stored = StreamMasker([KEY.encode()]), line(KEY), []
    while rest:
        for size in sizes:
            stored += masker.feed([Event(0, "o", rest[:size])] if rest else [])
            rest = rest[size:]
    stored += masker.feed([], last=True)
    assert b"".join(event.data for event in stored) == line("*" * len(KEY))


@given(st.integers(1, 12))
def test_only_codes_that_draw_are_played(size):
    unsafe = ["\x1b]52;c;aGk=\x07", "\x1b]11;?\x1b\\", "\x1b[6n", "\x1b[c", "\x1b[?u", "\x1bP$qm\x1b\\", "\x1b[21t"]
    unsafe += ["\x1b[?1000h", "\x1b[?2026$p", "\x1bZ", "\x05", "\x9b6n", "\x1b[>q"]
    safe = "é\x1b[1;31m\x1b[2J\x1b[?1049h\x1b[3;4H\r\n"
    stream, drawing = safe.join(["", *unsafe, ""]), DrawingFilter()
    played = "".join(drawing.feed(stream[at : at + size]) for at in range(0, len(stream), size))
    assert played == safe * (len(unsafe) + 1)
    assert plain_text(stream) == "é\n" * (len(unsafe) + 1)


def test_a_cast_holds_what_was_printed_and_plays_in_asciinema(tmp_path):
    text = "héllo \x1b[31m世界\x1b[0m\n" * 3000
    (tmp_path / "text").write_text(text)
    recorder("record", "--quiet", "--", "cat", "text", cwd=tmp_path)
    recorder("export", "last", "--format", "cast", "-o", "out.cast", cwd=tmp_path)
    events = [json.loads(line) for line in (tmp_path / "out.cast").read_bytes().splitlines()[1:]]
    expected = text.replace("\n", "\r\n")
    assert "".join(data for _, kind, data in events if kind == "o") == expected
    assert [data for _, kind, data in events if kind == "m"] == ["1 command"]
    for argv in ([sys.executable, "-m", "asciinema", "play", "out.cast"], [RECORDER, "replay", "last"]):
        played = subprocess.run(argv, cwd=tmp_path, capture_output=True, check=True, start_new_session=True)
        assert played.stdout.decode() == expected


def test_after_kill_9_the_output_so_far_is_there_and_the_session_is_interrupted(store, tmp_path):
    script = "echo early; echo made > file; exec sleep 600"
    process = subprocess.Popen(
        [RECORDER, "record", "-q", "--", "sh", "-c", script], cwd=tmp_path, stdin=subprocess.DEVNULL
    )
    wait_until(lambda: [session for session in recorder_json("list") if session["files"]])
    assert recorder_json("show", "last")["status"] == "running"
    process.kill()
    process.wait()
    session = recorder_json("show", "last")
    assert (session["outcome"], session["cause"]) == ("error", "interrupted")
    assert [listed["id"] for listed in recorder_json("list", "--outcome", "Error")] == [session["id"]]
    assert printed(store, session["id"]) == b"early\r\n"
    assert store.db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
