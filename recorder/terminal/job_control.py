"""Make Ctrl-Z work through a pty.

The kernel never suspends a session's leader for the keyboard, since no shell could resume it. So the leader stays
behind as a stand-in for the shell: it runs the program as a foreground job and mirrors whatever happens to it.
"""

import os
import resource
import signal
from contextlib import suppress
from typing import NoReturn

import psutil

_PASSED_ON = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGPIPE)


def become_foreground_job() -> None:
    """Call between fork and exec. Returns in the process that is to run the program."""
    if job := os.fork():
        _mirror(job)
    os.setpgid(0, 0)
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # or taking the terminal would suspend us
    os.tcsetpgrp(0, os.getpid())
    signal.signal(signal.SIGTTOU, signal.SIG_DFL)


def _mirror(job: int) -> NoReturn:
    def pass_on(number: int, _frame: object = None) -> None:
        with suppress(ProcessLookupError):
            os.killpg(job, number)

    os.closerange(3, os.sysconf("SC_OPEN_MAX"))  # among them the pipe on which pexpect waits for the exec
    for number in _PASSED_ON:
        signal.signal(number, pass_on)
    while os.WIFSTOPPED(status := os.waitpid(job, os.WUNTRACED)[1]):
        os.kill(os.getpid(), signal.SIGSTOP)
        pass_on(signal.SIGCONT)
    if os.WIFSIGNALED(status):
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(OSError):  # SIGKILL has no handler to reset
            signal.signal(os.WTERMSIG(status), signal.SIG_DFL)
        os.kill(os.getpid(), os.WTERMSIG(status))
    os._exit(os.WEXITSTATUS(status))


def is_suspended(leader: int) -> bool:
    try:
        return psutil.Process(leader).status() == psutil.STATUS_STOPPED
    except psutil.Error:
        return False
