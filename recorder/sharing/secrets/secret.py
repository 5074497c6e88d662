"""A value that must not leave."""

from typing import NamedTuple

HOME_PATH = "home path"
PRIVATE_KEY = "private key"
NAMED_TEXT = "--redact text"


class Secret(NamedTuple):
    kind: str  # as the report names it
    value: bytes
    context: bytes = b""  # a password that is also an ordinary word is removed only where this comes before it
