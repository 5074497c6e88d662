"""Helpers that tests of every package share."""

import ctypes
import fcntl
import json
import os
import shutil
import socket
import struct
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).parent.parent
RECORDER = str(Path(sys.executable).with_name("recorder"))


def missing(reason):
    """Skip for want of an outside program; in CI that is a failure."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def need(program):
    return shutil.which(program) or missing(f"{program} is not installed")


def recorder(*args, status=0, **options):
    """Run the installed command and check its exit status."""
    done = subprocess.run(
        [RECORDER, *map(str, args)], capture_output=True, text=True, stdin=subprocess.DEVNULL, check=False, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stdout + done.stderr
    return done


def recorder_json(*args, **options):
    return json.loads(recorder(*args, "--json", **options).stdout)


def refusal(*args, status=1, **options):
    """The one line with which the command refuses."""
    (line,) = recorder(*args, status=status, **options).stderr.splitlines()
    return line


def write_files(folder, files):
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(folder)


def git(folder, *args):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return subprocess.run(["git", *identity, *args], cwd=folder, check=True, capture_output=True, text=True).stdout


def enter_loopback_network():
    """Move this process to a network of its own, so that no agent CLI can phone home. False if it cannot be made."""
    if sys.platform != "linux":
        return False
    if os.getuid() and [name for _, name in socket.if_nameindex()] == ["lo"]:
        return True  # a user namespace would gain nothing, and rootless podman cannot work in one
    new_network, new_user = 0x40000000, 0x10000000
    uid, gid = os.getuid(), os.getgid()
    if ctypes.CDLL(None).unshare(new_network | (new_user if uid else 0)) != 0:
        return False
    if uid:
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{uid} {uid} 1")
        Path("/proc/self/gid_map").write_text(f"{gid} {gid} 1")
    set_flags, up = 0x8914, 0x1
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, set_flags, struct.pack("16sH22x", b"lo", up))
    return True


def shell_agents(folder, **scripts):
    """Define an agent for each shell script in folder/recorder.toml. The prompt arrives on its stdin."""
    tables = [f"[agents.{name}]\ncommand = {json.dumps(['sh', '-c', script])}\n" for name, script in scripts.items()]
    return write_files(folder, {"recorder.toml": "".join(tables)})


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def processes_with(word):
    """Those that have this word among their arguments; give sleepers a duration that nothing else has."""
    return [found for found in psutil.process_iter(["cmdline"]) if word in (found.info["cmdline"] or [])]


def files_in(folder):
    """Everything that a snapshot must keep: each path with its mode and its content or target."""
    found = {}
    for parent, folders, files in os.walk(os.fsencode(folder)):
        for path in (os.path.join(parent, name) for name in folders + files):
            if os.path.islink(path):
                state = ("link", os.readlink(path))
            else:
                state = (os.lstat(path).st_mode, None if os.path.isdir(path) else Path(os.fsdecode(path)).read_bytes())
            found[os.fsdecode(os.path.relpath(path, os.fsencode(folder)))] = state
    return found


def need_sandbox():
    from recorder.sandbox.bubblewrap import bubblewrap_problem

    if problem := bubblewrap_problem():
        missing(problem)
