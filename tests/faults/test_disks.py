"""A disk that fills up, a store that cannot be written, and a user who is not root."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.faults.support import cast, finished_sessions
from tests.support import missing, need, need_sandbox, recorder, shell_agents, write_files

# Without root's power to ignore file modes. Someone who is not root has none to give up.
AS_ORDINARY_USER = [] if os.getuid() else ["unshare", "--map-user=1000", "--map-group=1000"]


@pytest.fixture(autouse=True)
def earlier(tmp_path, monkeypatch):
    need("unshare")
    if subprocess.run(["unshare", "--map-root-user", "--mount", "true"], check=False).returncode:
        missing("user namespaces are not allowed here")
    monkeypatch.setenv("TMPDIR", str(tmp_path))  # since these tests pass for other users
    monkeypatch.chdir(write_files(tmp_path / "project", {"notes.txt": "one\n"}))
    recorder("record", "--", "sh", "-c", "echo two >> notes.txt")
    return finished_sessions()


def shell(script, under=()):
    done = subprocess.run(
        [*under, "sh", "-c", script], capture_output=True, text=True, stdin=subprocess.DEVNULL, check=False
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def on_a_small_disk(script, kilobytes=1000):
    """Runs with the store on a disk of that size, and moves it back afterwards."""
    folder = Path(os.environ["RECORDER_DB"]).parent
    held, disk = shlex.quote(str(shutil.move(folder, folder.with_name("held")))), shlex.quote(str(folder))
    folder.mkdir()
    mounted = f"mount -t tmpfs -o size={kilobytes}k tmpfs {disk} && cp {held}/* {disk}"
    done = shell(
        f"{mounted}; {script}; status=$?; cp {disk}/* {held}; exit $status", ["unshare", "--map-root-user", "--mount"]
    )
    folder.rmdir()
    folder.with_name("held").rename(folder)
    return done


def test_a_disk_that_fills_up_does_not_disturb_the_program_being_recorded(earlier):
    noise = "head -c 3000000 /dev/urandom"
    program = f"{noise} | base64; {noise} > noise; sleep 1; echo three >> notes.txt; echo still here; exit 7"
    done = on_a_small_disk(f"recorder record -- sh -c '{program}'")
    assert (done.returncode, done.stdout.splitlines()[-1]) == (7, "still here")
    assert Path("notes.txt").read_text() == "one\ntwo\nthree\n"
    assert "is full" in done.stderr
    assert finished_sessions().items() >= earlier.items()


@pytest.mark.parametrize("command", ["import noise.cast", "run --prompt Go. -a noisy --no-sandbox", "record -- true"])
def test_a_full_disk_is_named_and_nothing_is_lost(earlier, command):
    shell_agents(".", noisy="head -c 3000000 /dev/urandom > noise")
    if "noisy" not in command:
        write_files(".", {"noise.cast": cast(1) + f'\n[1, "o", "{os.urandom(2_000_000).hex()}"]'})
    done = on_a_small_disk(f"recorder {command}")
    assert done.returncode == 1
    assert "is full. Free some space" in done.stderr.splitlines()[-1]
    assert finished_sessions() == earlier
    recorder(*command.split())


@pytest.mark.parametrize("what", ["file", "folder"])
def test_a_read_only_store_can_be_read_and_shared_but_not_written(earlier, what):
    store = Path(os.environ["RECORDER_DB"])
    write_files(".", {"a.cast": cast(3)})
    store.chmod(0o400)
    store.parent.chmod(0o500 if what == "folder" else 0o700)
    reading = ["list", "show last", "diff last", "search two", "checkout last ../out", "share last -o ../page.html"]
    for command in reading:
        done = shell(f"recorder {command}", AS_ORDINARY_USER)
        assert done.returncode == 0, (command, done.stderr)
    for command in ["record -- touch ran", "import a.cast", "delete last", "rate last good", "rescore --check true"]:
        done = shell(f"recorder {command}", AS_ORDINARY_USER)
        assert (done.returncode, "--db" in done.stderr.splitlines()[-1]) == (1, True), (command, done.stderr)
    assert not Path("ran").exists()
    store.parent.chmod(0o700)
    store.chmod(0o600)
    assert finished_sessions() == earlier
    assert shell("recorder import a.cast", AS_ORDINARY_USER).returncode == 0


def test_an_ordinary_user_runs_rescores_and_checks_out_files_that_are_read_only():
    need_sandbox()
    shell_agents(".", locker="mkdir -p a/b; echo x > a/b/c; chmod 400 a/b/c; chmod 500 a/b a")
    story = """set -e
        recorder run --prompt Go. --check 'grep -q x a/b/c' -a locker -n 2 -j 1
        recorder rescore last --check 'chmod 0 a; true'
        recorder checkout last ../out
        recorder sql 'select distinct outcome from sessions where task is not null' --json"""
    done = shell(story, AS_ORDINARY_USER)
    assert done.stdout.splitlines()[-1] == '[{"outcome": "passed"}]', done.stderr
    assert Path("../out/a/b/c").stat().st_mode & 0o777 == 0o400
