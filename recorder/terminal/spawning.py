"""Start a program on a new pty without a fork, which would cost a quarter of a short session. Linux only.

The C library is called directly: `os.posix_spawn` cannot start a session in a Python that was built for an old one,
as conda's is.
"""

import ctypes
import os
import signal
import termios
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack

IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)
_POSIX_SPAWN_SETSIGDEF, _POSIX_SPAWN_SETSID = 0x04, 0x80
_Opaque = ctypes.c_uint64 * 128  # room for any of the library's own structures
_libc = ctypes.CDLL(None)


def start_without_fork(
    argv: Sequence[str], env: Mapping[str, str], size: tuple[int, int], stdin: int | None
) -> tuple[int, int]:
    """The process and our end of its pty."""
    ours, theirs = os.openpty()
    try:
        termios.tcsetwinsize(theirs, size)
        return _spawn(argv, env, os.ttyname(theirs), stdin), ours
    except BaseException:
        os.close(ours)
        raise
    finally:
        os.close(theirs)


def _spawn(argv: Sequence[str], env: Mapping[str, str], terminal: str, stdin: int | None) -> int:
    if any(not name or "=" in name[1:] for name in env):
        raise ValueError("illegal environment variable name")
    words, variables = _strings(argv), _strings(f"{name}={value}" for name, value in env.items())
    actions, attributes, signals, pid = _Opaque(), _Opaque(), _Opaque(), ctypes.c_int()
    with ExitStack() as cleanup:
        _check(_libc.posix_spawn_file_actions_init(actions))
        cleanup.callback(_libc.posix_spawn_file_actions_destroy, actions)
        # Opening it makes it the new session's terminal.
        _check(_libc.posix_spawn_file_actions_addopen(actions, 1, os.fsencode(terminal), os.O_RDWR, 0))
        _check(_libc.posix_spawn_file_actions_adddup2(actions, 1 if stdin is None else stdin, 0))
        _check(_libc.posix_spawn_file_actions_adddup2(actions, 1, 2))
        for fd in map(int, os.listdir("/proc/self/fd")):
            if fd > 2:
                _check(_libc.posix_spawn_file_actions_addclose(actions, fd))

        _check(_libc.posix_spawnattr_init(attributes))
        cleanup.callback(_libc.posix_spawnattr_destroy, attributes)
        for number in IGNORED_BY_PYTHON:
            _libc.sigaddset(signals, number)
        _check(_libc.posix_spawnattr_setsigdefault(attributes, signals))
        _check(_libc.posix_spawnattr_setflags(attributes, _POSIX_SPAWN_SETSIGDEF | _POSIX_SPAWN_SETSID))

        _check(_libc.posix_spawn(ctypes.byref(pid), words[0], actions, attributes, words, variables))
    return pid.value


def _strings(texts: Iterable[str]) -> ctypes.Array[ctypes.c_char_p]:
    encoded = [os.fsencode(text) for text in texts]
    if any(b"\0" in text for text in encoded):  # C would silently end the text there
        raise ValueError("embedded null byte")
    return (ctypes.c_char_p * (len(encoded) + 1))(*encoded, None)


def _check(error: int) -> None:
    if error:
        raise OSError(error, os.strerror(error))
