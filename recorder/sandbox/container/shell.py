"""One running container.

Its first process is a shell that reads our orders from a pipe. An order costs a millisecond where the engine's `exec`
costs over a hundred, nothing inside can kill a first process, and when our end of the pipe closes, however we died,
the shell ends and the engine removes the container.
"""

import os
import re
import secrets
import select
import shlex
import stat
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from recorder.model.command import Command
from recorder.model.errors import RecorderError
from recorder.model.scratch import scratch_folder
from recorder.sandbox.container.engine import CALL_TIMEOUT_S, Engine, log_tail

OURS = "/.recorder"
INBOX, OUTBOX = f"{OURS}/in", f"{OURS}/out"  # only we write to the first, so no link can be planted where we write
MAX_ANSWER_BYTES = 4_000_000
_EXIT_TIMEOUT_S = 60
_ORDERS = f'while read -r n; do (. "{INBOX}/$n") </dev/null >"{OUTBOX}/$n" 2>&1; echo "$?"; done'
_VARIABLE_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
# An engine's client may give a terminal or pass on a file, but not both; so the file goes round by the inbox.
_STDIN_BY_FILE = 'cat >"$0" && exec "$@" </dev/tty'


class Mount(NamedTuple):
    source: Path
    target: str
    writable: bool = False

    @property
    def option(self) -> str:
        fields = ["type=bind", f"source={self.source}", f"target={self.target}", *([] if self.writable else ["ro"])]
        return "--mount=" + ",".join('"' + f.replace('"', '""') + '"' if set(f) & set(',"') else f for f in fields)


class Answer(NamedTuple):
    code: int
    output: bytes


class Container:
    def __init__(self, engine: Engine, image: str, options: Sequence[str] = (), mounts: Sequence[Mount] = ()) -> None:
        self.engine, self.name = engine, f"recorder-{secrets.token_hex(8)}"
        self._cleanup, self._files = ExitStack(), 0
        folder = self._cleanup.enter_context(scratch_folder())
        self._inbox, self._outbox, self._log = folder / "in", folder / "out", folder / "log"
        for box, mode in ((self._inbox, 0o755), (self._outbox, 0o777)):
            box.mkdir()
            box.chmod(mode)
        self.mounts = [*mounts, Mount(self._inbox, INBOX), Mount(self._outbox, OUTBOX, writable=True)]
        # What other users of the container wrote in our folders could not be deleted from outside.
        written = shlex.join(mount.target for mount in self.mounts if mount.writable)
        release = f"; kill -9 -1; chmod -R a+rwX {written}" if os.geteuid() else ""
        argv = [
            *(engine.program, "run", "--rm", "--interactive", f"--name={self.name}", "--user=0:0", "--workdir=/"),
            *("--pull=never", "--log-driver=none", "--no-healthcheck", "--security-opt=label=disable"),
            *(*engine.limits, *options, *(mount.option for mount in self.mounts)),
            *("--entrypoint=/bin/sh", image, "-c", _ORDERS + release),
        ]
        with self._log.open("wb") as log:  # in a session of its own, so that Ctrl-C leaves it to us to end it
            self._client = subprocess.Popen(
                argv, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, start_new_session=True
            )

    @property
    def is_running(self) -> bool:
        return self._client.poll() is None

    def new_file(self, content: bytes = b"") -> tuple[Path, str]:
        """Its path here, and inside."""
        self._files += 1
        path = self._inbox / str(self._files)
        path.write_bytes(content)
        path.chmod(0o644)
        return path, f"{INBOX}/{path.name}"

    def take_file(self, name: str) -> BinaryIO:
        """From the outbox, where the container may have put a link or a pipe instead."""
        try:
            handle = os.open(self._outbox / name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            os.unlink(self._outbox / name)
        except OSError as error:
            raise RecorderError(f"The container's answer cannot be read: {error.strerror}. Run it again.") from None
        if not stat.S_ISREG(os.fstat(handle).st_mode):
            os.close(handle)
            raise RecorderError("The container's answer is not a file. Run it again.")
        return open(handle, "rb")

    def order(self, script: str) -> Answer:
        """Run a short script of ours as root."""
        assert self._client.stdin and self._client.stdout
        name, code = self.new_file(os.fsencode(script))[0].name, b""
        with suppress(BrokenPipeError):
            self._client.stdin.write(f"{name}\n".encode())
            if select.select([self._client.stdout], [], [], CALL_TIMEOUT_S)[0]:
                code = self._client.stdout.readline().strip()
        if not code.isdigit():
            with suppress(subprocess.TimeoutExpired):
                self._client.wait(5)
            killed = self._client.returncode == 137
            cause = "it was killed, perhaps for lack of memory" if killed else log_tail(self._log.read_bytes())
            raise RecorderError(f"The container stopped: {cause}. Check the task's image and its limits.")
        with self.take_file(name) as output:
            return Answer(int(code), output.read(MAX_ANSWER_BYTES))

    def command(self, script: str, variables: Mapping[str, str], user: str, *, how: str = "") -> Command:
        """For the task's and the agent's programs. `how` is "terminal" or "detached".

        Variables go by file: as arguments any user could read them, and in the client's own environment they could
        steer the client.
        """
        exports = "".join(
            f"export {name}={shlex.quote(value)}\n"
            for name, value in variables.items()
            if _VARIABLE_NAME.fullmatch(name)
        )
        before: list[str] = []
        options = ["--detach"] if how == "detached" else []
        if how == "terminal":
            stdin, stdin_inside = self.new_file()
            before, options = ["/bin/sh", "-c", _STDIN_BY_FILE, str(stdin)], ["--interactive", "--tty"]
            exports += f"exec <{stdin_inside}\n"
        file = self.new_file(os.fsencode(exports + script))[1]
        argv = [*before, self.engine.program, "exec", *options, f"--user={user}", self.name, "/bin/sh", file]
        return Command(argv, os.environ, contained=True)

    def close(self) -> None:
        assert self._client.stdin
        with self._cleanup, self._client:
            self._client.stdin.close()
            try:
                self._client.wait(_EXIT_TIMEOUT_S)
            except subprocess.TimeoutExpired:
                self._client.kill()
            if self._client.returncode not in (0, 1):
                self.engine.attempt("rm", "--force", "--volumes", self.name)
