"""Let a container reach our model server, and nothing else of ours, whether or not it has a network."""

import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from recorder.model.errors import RecorderError
from recorder.sandbox.container.engine import log_tail
from recorder.sandbox.container.shell import Container
lazy from recorder.traffic.server import ModelServer


@contextmanager
def served_inside(container: Container, server: ModelServer) -> Iterator[None]:
    with _listener_inside(container, server.address[1]) as listener:
        accepting = threading.Thread(target=server.serve_also, args=[listener], daemon=True)
        accepting.start()
        try:
            yield
        finally:
            listener.shutdown(socket.SHUT_RDWR)
            accepting.join()


def _listener_inside(container: Container, port: int) -> socket.socket:
    pid = container.engine.call("inspect", "--format={{.State.Pid}}", container.name).decode().strip()
    ours, theirs = socket.socketpair()
    with ours, theirs:
        program = [sys.executable, "-I", "-S", str(Path(__file__).with_name("port.py"))]
        argv = [*program, pid, str(port), str(theirs.fileno())]
        done = subprocess.run(argv, pass_fds=[theirs.fileno()], capture_output=True, check=False)
        if done.returncode:
            cause = log_tail(done.stderr, 1)
            raise RecorderError(f"The container cannot be given our model server: {cause}. Use a local engine.")
        listener = socket.socket(fileno=socket.recv_fds(ours, 1, 1)[1][0])
    listener.set_inheritable(False)
    return listener
