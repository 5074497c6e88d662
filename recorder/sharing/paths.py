"""Which files a bundle may hold. The sender leaves the others out, and the receiver refuses them."""

import os


def is_inside(path: str) -> bool:
    """Names a place in its folder, and none in a `.git`, where git would run what it finds."""
    return "\0" not in path and {"", ".", "..", ".git"}.isdisjoint(path.lower().split("/"))


def link_stays_inside(path: str, target: bytes) -> bool:
    """`..` may only lead the target: after a name, which could be another link, nobody can tell where it goes."""
    names = [name for name in os.fsdecode(target).split("/") if name not in ("", ".")]
    ups = names.count("..")
    is_relative = 0 < len(target) < 4096 and not target.startswith(b"/") and b"\0" not in target
    return is_relative and ups <= path.count("/") and ".." not in names[ups:]
