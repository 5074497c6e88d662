"""Record real coding-agent CLIs on your own work; replay, rescore, compare and share the sessions offline.

The public names are listed in __init__.pyi. Each is imported on first use, so that no command pays for another.
"""

from functools import cache
from typing import Any


@cache
def _lazy() -> Any:
    from lazy_loader import attach_stub

    return attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    get, _, names = _lazy()
    return names if name == "__all__" else get(name)


def __dir__() -> list[str]:
    return list(__getattr__("__all__"))
