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
from pathlib import Path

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
