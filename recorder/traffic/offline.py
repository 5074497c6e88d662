"""Let a command that has a network of its own, with nothing in it, reach our model server and no more."""

import os
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from recorder.traffic.server import ModelServer

# Opens the server's port in that network, hands the listening socket to us, and becomes the command.
# The socket's folder is named through /proc, since its own path may be too long for a socket.
_STARTER = """\
import array, os, signal, socket, sys
port, folder, *argv = sys.argv[1:]
listener = socket.create_server(("127.0.0.1", int(port)), backlog=64)
handed = [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", [listener.fileno()]))]
way_out = f"/proc/self/fd/{os.open(folder, os.O_RDONLY)}/port"
socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendmsg([b"."], handed, 0, way_out)
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
os.execvp(argv[0], argv)
"""


@contextmanager
def reachable_offline(server: ModelServer, folder: Path) -> Iterator[list[str]]:
    """Gives the words to put before the command, which must be able to write in `folder`. Linux only."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as way_in:
        handle = os.open(folder, os.O_RDONLY)
        way_in.bind(f"/proc/self/fd/{handle}/port")
        os.close(handle)
        receiving = threading.Thread(target=_serve_each, args=[server, way_in], daemon=True)
        receiving.start()
        try:
            yield [sys.executable, "-I", "-S", "-c", _STARTER, str(server.address[1]), str(folder)]
        finally:
            way_in.shutdown(socket.SHUT_RDWR)
            receiving.join()


def _serve_each(server: ModelServer, way_in: socket.socket) -> None:
    listeners = []
    with suppress(OSError):
        while handles := socket.recv_fds(way_in, 1, 1)[1]:
            listeners.append(listener := socket.socket(fileno=handles[0]))
            listener.set_inheritable(False)
            threading.Thread(target=server.serve_also, args=[listener], daemon=True).start()
    for listener in listeners:
        with listener, suppress(OSError):
            listener.shutdown(socket.SHUT_RDWR)
