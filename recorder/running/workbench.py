"""What a process keeps from one session to the next, because making it again would be slow."""

import multiprocessing.util
from functools import cache
from pathlib import Path
from typing import Self

from recorder.sandbox.choosing import Sandboxes
from recorder.scoring.scorer import Scorer
from recorder.store import Store


class Workbench:
    def __init__(self, store: Store, *, no_sandbox: bool = False, online: bool = True) -> None:
        self.store = store
        self.sandboxes = Sandboxes(store)
        self.scorer = Scorer(store, self.sandboxes, no_sandbox=no_sandbox, online=online)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.scorer.close()
        self.sandboxes.close()


@cache
def workers_bench(store_path: Path, no_sandbox: bool) -> Workbench:
    """Lasts as long as the worker process."""
    bench = Workbench(Store(store_path), no_sandbox=no_sandbox)
    multiprocessing.util.Finalize(None, bench.__exit__, exitpriority=0)
    return bench
