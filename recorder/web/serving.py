"""Run the viewer on loopback."""

import socket
import threading
import webbrowser
from collections.abc import Callable

import uvicorn

from recorder.model.errors import RecorderError
from recorder.store import Store
from recorder.web.guard import Guard
from recorder.web.viewer import viewer_app


def serve(
    store: Store,
    *,
    port: int = 0,
    rater: str | None = None,
    open_browser: bool = False,
    ready: Callable[[str], None] = print,
) -> None:
    """Until interrupted. Port 0 is any free one. `ready` gets the address, with its token, once it can be opened."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise RecorderError(f"Cannot listen on port {port}: {cause}. Choose another with --port.") from None
    with listener:
        guard = Guard()
        origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
        config = uvicorn.Config(viewer_app(store.path, guard, rater), log_level="warning", lifespan="off", ws="none")
        ready(origin + guard.link("/"))
        if open_browser:
            threading.Thread(target=webbrowser.open, args=[origin + guard.link_for_one_use()], daemon=True).start()
        uvicorn.Server(config).run([listener])
