"""`record` as a person uses it: from an interactive shell on a terminal."""

import subprocess

import pexpect
import pytest

from recorder.store.terminal import read_events
from tests.support import RECORDER, need, recorder, recorder_json, refusal, wait_until, write_files

PROMPT = "ready> "


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.setenv("PS1", PROMPT)
    child = pexpect.spawn(need("bash"), ["--norc", "--noediting"], cwd=tmp_path, encoding="utf-8", timeout=60)
    child.delaybeforesend = None
    child.expect(PROMPT)
    yield child
    child.close(force=True)


def answer(shell, command):
    shell.sendline(command)
    shell.expect(PROMPT)
    return shell.before.split("\n", 1)[1].strip()


def test_keys_resizes_suspension_and_interrupt_pass_through(shell, store, tmp_path):
    write_files(tmp_path, {"app": 'echo started; while read line; do echo "got $line at $(stty size)"; done'})
    modes = answer(shell, "stty -g")
    shell.sendline("recorder record -- sh app")
    shell.expect("started")
    shell.sendline("one")
    shell.expect("got one at 24 80")

    shell.sendcontrol("z")
    shell.expect("Stopped")
    shell.expect(PROMPT)
    assert answer(shell, "stty -g") == modes
    shell.setwinsize(30, 100)
    shell.sendline("fg")
    shell.sendline("two")
    shell.expect("got two at 30 100")

    shell.sendcontrol("c")
    shell.expect(PROMPT)
    assert answer(shell, "echo $?") == "130"
    assert answer(shell, "stty -g") == modes
    session = recorder_json("show", "last")
    assert (session["status"], session["signal"]) == ("finished", 2)
    assert [(e.kind, e.data) for e in read_events(store, session["id"]) if e.kind != "o"] == [("r", b"100x30")]


def test_a_large_paste_into_an_echoing_program_does_not_deadlock(shell, tmp_path):
    shell.sendline("recorder record -q -- sh -c 'stty raw; echo >ready; head -c 300000 | tee pasted'; echo end$?")
    wait_until((tmp_path / "ready").exists)
    for _ in range(300):
        shell.send("x" * 1000)
    shell.expect("end0")
    assert (tmp_path / "pasted").read_text() == "x" * 300_000


def test_keystrokes_are_stored_only_on_request(shell, store):
    shell.sendline("recorder record --keys -- sh -c 'echo go$$; read line'")
    shell.expect(r"go\d")
    shell.sendline("typed")
    shell.expect(PROMPT)
    events = read_events(store, recorder_json("show", "last")["id"])
    assert b"".join(event.data for event in events if event.kind == "i") == b"typed\n"


def test_piped_input_and_the_exit_code_pass_through(tmp_path):
    argv = [RECORDER, "record", "--", "sh", "-c", "wc -c; exit 3"]
    done = subprocess.run(argv, input=b"\x04\x03" * 50_000, capture_output=True, cwd=tmp_path, check=False)
    assert (done.returncode, done.stdout) == (3, b"100000\r\n")
    assert recorder_json("show", "last")["exit_code"] == 3


def test_a_key_from_the_environment_is_shown_but_never_stored(store, tmp_path, monkeypatch):
    key = "value-" + "0123456789abcdef"
    monkeypatch.setenv("ACME_API_KEY", key)
    assert key in recorder("record", "--", "sh", "-c", f"echo $ACME_API_KEY {key}", cwd=tmp_path).stdout
    assert key not in recorder("show", "last", "--json").stdout
    events = read_events(store, recorder_json("show", "last")["id"])
    assert b"".join(event.data for event in events).split() == [b"*" * len(key)] * 2


def test_a_missing_program_is_refused_and_nothing_is_stored(tmp_path):
    assert "no-such-program" in refusal("record", "--", "no-such-program", cwd=tmp_path)
    assert recorder_json("list") == []
