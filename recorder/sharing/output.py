"""Write a file whole or not at all."""

import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from recorder.model.errors import RecorderError
from recorder.model.folders import default_store
from recorder.store import Store

STDOUT = "-"


@contextmanager
def output_file(path: Path | str, store: Store | None = None) -> Iterator[BinaryIO]:
    """`-` is standard output. An earlier file of this name stays as it was unless the new one is finished."""
    if str(path) == STDOUT:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    path = Path(path)
    if path.is_dir():
        raise RecorderError(f"{path} is a folder. Name a file with -o.")
    if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
        with path.open("wb") as file:
            yield file
        return
    target = path.resolve()
    if target in (store.files if store else [default_store().resolve()]):
        raise RecorderError(f"{path} is the store itself. Name another file with -o.")
    unfinished = target.with_name(f".{secrets.token_hex(6)}.unfinished")
    try:
        file = unfinished.open("xb")
    except OSError as error:
        raise RecorderError(f"Cannot write {path}: {error.strerror}. Name another file with -o.") from None
    try:
        with file:
            yield file
        os.replace(unfinished, target)
    finally:
        unfinished.unlink(missing_ok=True)
