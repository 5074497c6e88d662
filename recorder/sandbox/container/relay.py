"""Let a container reach one port on our loopback, and no other, whether or not it has a network."""

import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from recorder.model.errors import RecorderError
from recorder.sandbox.container.engine import log_tail
from recorder.sandbox.container.shell import Container


@contextmanager
def relayed(container: Container, port: int) -> Iterator[None]:
    with _listener_inside(container, port) as listener:
        accepting = threading.Thread(target=_accept, args=[listener, port], daemon=True)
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


def _accept(listener: socket.socket, port: int) -> None:
    with suppress(OSError):
        while True:
            threading.Thread(target=_connect, args=[listener.accept()[0], port], daemon=True).start()


def _connect(inside: socket.socket, port: int) -> None:
    with suppress(OSError), inside, socket.create_connection(("127.0.0.1", port)) as outside:
        replying = threading.Thread(target=_pump, args=[outside, inside], daemon=True)
        replying.start()
        _pump(inside, outside)
        replying.join()


def _pump(source: socket.socket, target: socket.socket) -> None:
    with suppress(OSError):
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(1 << 16):
            target.sendall(data)
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)
