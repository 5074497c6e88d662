"""An agent's own folders, of which it gets copies where a sandbox cannot lay an overlay on them."""

import shutil
from collections.abc import Collection
from pathlib import Path


def outermost(names: Collection[str]) -> list[str]:
    return sorted({name for name in names if not any(name.startswith(f"{other}/") for other in names)})


def copy_own(source: Path, target: Path, past: Collection[Path], *, keep_links: bool = False) -> None:
    """A file, or a folder without the agent's `past` sessions and without the sockets and pipes of a running CLI."""

    def left_out(parent: str, names: list[str]) -> list[str]:
        paths = (Path(parent, name) for name in names)
        return [path.name for path in paths if path in past or not (path.is_file() or path.is_dir())]

    if source.is_dir():
        shutil.copytree(source, target, symlinks=keep_links, ignore=left_out)
    elif source.is_file():
        shutil.copy2(source, target)
