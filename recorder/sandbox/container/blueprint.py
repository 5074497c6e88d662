"""What all the containers of a task share, and starting one."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from recorder.model.environment import Environment
from recorder.model.errors import RecorderError
from recorder.model.files import Tree
from recorder.sandbox.container.engine import Engine
from recorder.sandbox.container.image import Image
from recorder.sandbox.container.shell import Container, Mount
from recorder.store import Store


@dataclass(frozen=True)
class Blueprint:
    store: Store
    engine: Engine
    environment: Environment
    task_files: Tree
    image: Image | None = None
    problem: str | None = None  # why there is no image
    verifiers_network: bool | None = None  # of the first; None if the task has no verifier
    _spare: list[Container] = field(default_factory=list)

    def container(self, network: bool | str, mounts: Sequence[Mount] = ()) -> Container:
        """`network` may also name one."""
        if self.image is None:
            raise RecorderError(self.problem or "The session has no image. Run the task again.")
        if self._spare and self._spare[0].is_running and network == self.verifiers_network and not mounts:
            return self._spare.pop()
        environment = self.environment
        options = [] if network is True else [f"--network={network or 'none'}"]
        if environment.cpus:
            options.append(f"--cpus={min(environment.cpus, os.cpu_count() or 1):g}")
        if environment.memory_mb:
            options += [f"--memory={environment.memory_mb}m", f"--memory-swap={environment.memory_mb}m"]
        return Container(self.engine, self.image.id, options, mounts)

    @contextmanager
    def with_spare(self) -> Iterator[None]:
        """The verifier's container starts, empty, while the agent works."""
        if self.image and self.verifiers_network is not None:
            self._spare.append(self.container(self.verifiers_network))
        try:
            yield
        finally:
            if self._spare:
                self._spare.pop().close()
