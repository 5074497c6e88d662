"""Where a CLI sends its model requests."""

from typing import Literal, NamedTuple

WireProtocol = Literal["chat", "responses", "messages", "gemini"]


class Endpoint(NamedTuple):
    """The local model server, as a CLI is told of it."""

    url: str  # with no trailing slash, and without "/v1"
    scripted: bool  # true: use a dummy key and no network. False: a pass-through; keep the user's provider and login
