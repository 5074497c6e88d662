"""Run as a program: open a port in another process's network, and hand the listening socket back.

It takes a process of its own, since one with threads cannot enter a user namespace and none can leave it.
"""

import os
import socket
import sys


def main(pid: int, port: int, way_back: int) -> None:
    for kind in ("user", "net"):
        theirs = f"/proc/{pid}/ns/{kind}"
        if not os.path.samefile(theirs, f"/proc/self/ns/{kind}"):
            try:
                os.setns(os.open(theirs, os.O_RDONLY))
            except OSError as error:
                sys.exit(error.strerror)
    listener = socket.create_server(("127.0.0.1", port), backlog=64)
    socket.send_fds(socket.socket(fileno=way_back), [b"."], [listener.fileno()])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
