"""The `podman` or `docker` command."""

import os
import resource
import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from recorder.model.errors import RecorderError
from recorder.terminal.text import plain_text

ENGINES = ("podman", "docker")
CALL_TIMEOUT_S = 1800
_ANSWER_TIMEOUT_S = 30
_MOST_HANDLES = 1 << 20


def log_tail(output: bytes, lines: int = 6) -> str:
    """The end of a log, on one line."""
    kept = [line.strip() for line in plain_text(output[-8000:]).splitlines() if line.strip()]
    return " | ".join(kept[-lines:])[-700:].rstrip(".") or "it printed nothing"


@dataclass(frozen=True)
class Engine:
    name: str
    program: str

    def attempt(self, *arguments: str, timeout_s: float = CALL_TIMEOUT_S) -> subprocess.CompletedProcess[bytes]:
        argv = [self.program, *arguments]
        try:
            return subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout_s, check=False)
        except subprocess.TimeoutExpired as late:
            return subprocess.CompletedProcess(argv, 1, b"", f"no answer in {late.timeout:g} s".encode())

    def call(self, *arguments: str) -> bytes:
        done = self.attempt(*arguments)
        if done.returncode:
            raise RecorderError(f"{self.name} {arguments[0]} failed: {log_tail(done.stderr)}. Check that it works.")
        return done.stdout

    @property
    def _starts_containers_itself(self) -> bool:
        """As our own children, with no daemon or virtual machine in between."""
        return self.name == "podman" and sys.platform == "linux"

    @property
    def network_within_reach(self) -> bool:
        """Whether we may open a port inside a container's network."""
        return self._starts_containers_itself or (sys.platform == "linux" and os.geteuid() == 0)

    @property
    def limits(self) -> list[str]:
        """Podman asks for more open files and processes than some hosts allow, and then cannot start anything."""
        if not self._starts_containers_itself:
            return []
        ours = {"nofile": resource.RLIMIT_NOFILE, "nproc": resource.RLIMIT_NPROC}
        hard = {name: resource.getrlimit(limit)[1] for name, limit in ours.items()}
        # Where podman cannot raise its own limit on processes, it lowers it to this.
        hard["nproc"] = min(hard["nproc"], int(Path("/proc/sys/kernel/pid_max").read_text()))
        return [f"--ulimit={name}={most}:{most}" for name, most in hard.items() if 0 < most < _MOST_HANDLES]


@cache
def find_engine() -> Engine:
    """The first that answers, since a client is often installed with no engine behind it."""
    chosen = os.environ.get("RECORDER_ENGINE", "").strip().lower()
    if chosen and chosen not in ENGINES:
        raise RecorderError(f"RECORDER_ENGINE is {chosen!r}. Set it to podman or docker, or unset it.")
    problems = []
    for name in [chosen] if chosen else ENGINES:
        if not (program := shutil.which(name)):
            problems.append(f"{name} is not installed")
            continue
        engine = Engine(name, program)
        done = engine.attempt("ps", "--quiet", timeout_s=_ANSWER_TIMEOUT_S)
        if done.returncode == 0:
            return engine
        problems.append(f"{name} does not answer: {log_tail(done.stderr, 1)}")
    raise RecorderError(
        f"This task runs in a container, and there is no engine ({'; '.join(problems)}). "
        "Install podman (apt install podman), or start Docker."
    )
