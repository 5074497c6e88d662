"""Find what has changed in a container, and what is still running there."""

import json
import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from recorder.sandbox.container.files import is_within, take_files
from recorder.sandbox.container.layers import Layer
from recorder.sandbox.container.shell import OURS, OUTBOX, Container
from recorder.workspace.snapshots import Difference, Snapshots, signature

# The engine's, ours, and what must not travel with a session.
_NO_EVIDENCE = (
    "dev", "proc", "sys", "run/.containerenv", "run/secrets", ".dockerenv", "etc/hosts", "etc/hostname",
    "etc/resolv.conf", "etc/mtab", OURS[1:], "solution", "logs/verifier",
)  # fmt: skip
# Shell built-ins only, since the agent may have removed any program.
_PROCESSES = """\
read -r self _ </proc/self/stat
for p in /proc/[0-9]*; do
  case $p in /proc/1 | "/proc/$self") ;; *) read -r line <"$p/stat" && echo "$line" ;; esac
done"""
_MEMORY_KILLS = """\
for file in /sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control; do
  [ -r $file ] && while read -r name count; do [ "$name" = oom_kill ] && echo "$count"; done <$file
done"""


class ContainerSnapshots(Snapshots):
    """Can be paused, so that what a verifier writes in the agent's own container is not taken for the agent's work."""

    paused = False

    def look_at(self, paths: Iterable[str], folders: set[str]) -> list[Difference]:
        return [] if self.paused else super().look_at(paths, folders)

    def take(self, container: Container, paths: list[str], folders: list[str]) -> Layer:
        """Store files from inside the container, noting where secrets lie as for any other."""
        keeper = ContainerSnapshots(self.store, self.root, secrets=self._secrets)  # this one is another thread's
        layer = take_files(container, paths, folders, keeper._keep)
        keeper._write_blobs()
        return layer


def changed_outside(container: Container) -> tuple[list[str], list[str]]:
    """The paths that differ from the image, and those that are gone. Mounted folders are left out."""
    left_out = {*_NO_EVIDENCE, *(mount.target[1:] for mount in container.mounts)}
    changes = {path[1:]: kind for kind, path in _engines_list(container) if not is_within(path[1:], left_out)}
    # Folders that the engine added only to mount something in them.
    needed = {str(folder) for path in left_out for folder in PurePosixPath(path).parents}
    used = {str(folder) for path in changes.keys() - needed for folder in PurePosixPath(path).parents}
    changed = [path for path, kind in changes.items() if kind == "C" or (kind == "A" and path not in needed - used)]
    return sorted(changed), sorted(path for path, kind in changes.items() if kind == "D")


def _engines_list(container: Container) -> Iterator[tuple[str, str]]:
    if container.engine.name == "podman":
        listed = json.loads(container.engine.call("diff", "--format=json", container.name))
        return ((kind[0].upper(), path) for kind, paths in listed.items() for path in paths or [])
    lines = os.fsdecode(container.engine.call("diff", container.name))
    return ((line[0], line[2:]) for line in re.split(r"\n(?=[ACD] /)", lines.removesuffix("\n")) if line)


def changed_in_workspace(folder: Path, signatures: dict[str, int]) -> tuple[list[str], list[str]]:
    """The paths that have changed since the signatures were taken, and those that only the container's users may read."""
    changed, closed = [], []
    for parent, folders, files in os.walk(folder):
        for full in (f"{parent}/{name}" for name in (*folders, *files)):
            path = full.removeprefix(f"{folder}/")
            with suppress(OSError):  # something may still be at work there
                status = os.lstat(full)
                if not (stat.S_ISLNK(status.st_mode) or os.access(full, os.R_OK)):
                    closed.append(path)
                elif signature(status) != signatures.get(path):
                    changed.append(path)
    return changed, closed


def beyond_files(container: Container) -> list[str]:
    """What the agent has left that a restored container would lack."""
    lines = container.order(_PROCESSES).output.decode(errors="replace")
    names = sorted({name for name, state in re.findall(r"^\d+ \((.*)\) (\S) ", lines, re.M) if state != "Z"})
    left = [f"running processes ({', '.join(names[:8])})"] if names else []
    edited = f'for file in /etc/hosts /etc/resolv.conf; do [ $file -nt {OUTBOX}/started ] && echo "$file"; done'
    return left + [f"its edit of {file}" for file in container.order(edited).output.decode(errors="replace").split()]


def memory_kills(container: Container) -> int:
    """How many of its processes the kernel has killed for lack of memory."""
    return sum(map(int, re.findall(rb"^\d+$", container.order(_MEMORY_KILLS).output, re.M)))
