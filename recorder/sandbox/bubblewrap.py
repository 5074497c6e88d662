"""Confinement with bubblewrap: the machine's tools read-only, the workspace writable, and nothing left running."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from recorder.model.command import Command
from recorder.model.scratch import scratch_folder
from recorder.sandbox.local import LocalPlace, LocalSandbox
from recorder.sandbox.own_folders import copy_own
from recorder.sandbox.privacy import always_hidden
from recorder.sandbox.sandbox import Access, AgentHome

WORKDIR = "/workspace"
_ISOLATION = ("--unshare-pid", "--unshare-ipc", "--die-with-parent", "--cap-drop", "ALL")
_FRESH = {"/dev": "--dev", "/proc": "--proc", "/tmp": "--tmpfs", "/run": "--tmpfs", "/var/tmp": "--tmpfs"}


class _Mount(NamedTuple):
    target: str
    options: tuple[str, ...]  # bubblewrap's, without the target

    @property
    def is_empty(self) -> bool:
        return self.options == ("--tmpfs",)

    @property
    def is_read_only(self) -> bool:
        return self.options[0].startswith("--ro-bind")


class Bubblewrap(LocalSandbox):
    name = "bubblewrap"

    def cwd(self, place: LocalPlace) -> Path:
        setting = place.setting  # a session on the host had a scratch folder, whose path means nothing any more
        return Path(setting.source or (setting.sandbox != "host" and setting.workdir) or WORKDIR)

    def command(self, place: LocalPlace, argv: Sequence[str], env: Mapping[str, str], access: Access) -> Command:
        cwd = str(place.cwd)
        mounts = [*_machine(), *_home(access.home)]
        secrets = [path for path in always_hidden(self.store) if path not in access.revealed]
        covers = _covers([*secrets, *access.hidden], cwd)
        tools = [*_tool_folders(env.get("PATH", "")), *map(os.path.realpath, access.tools)]
        mounts += _exposing(tools, [*mounts, *covers], cwd)
        for cover in covers:  # each mount costs time, so none is made for what is out of sight already
            if (holder := _holder(cover.target, mounts)) and not holder.is_empty:
                mounts.append(cover)
        mounts += [_Mount(str(path), ("--ro-bind", str(path))) for path in access.readable]
        mounts += [_Mount(str(path), ("--bind", str(path))) for path in access.writable]
        mounts += [_Mount(os.path.realpath(path), ("--bind", str(real))) for path, real in access.backed_by.items()]
        mounts += [*_room_for(cwd, mounts), _Mount(cwd, ("--bind", str(place.folder)))]
        mounts += [_Mount(f"{cwd}/{path}", ("--ro-bind", str(real))) for path, real in access.borrowed.items()]
        # Outer folders first. Of several mounts on one path, the last is the one that counts.
        by_target = {mount.target: mount for mount in mounts}
        ordered = sorted(by_target.values(), key=lambda mount: mount.target.count("/"))
        options = [word for mount in ordered for word in (*mount.options, mount.target)]
        options += ["--remount-ro", "/", "--chdir", cwd, *_ISOLATION, *([] if access.network else ["--unshare-net"])]
        return Command([_program(), *options, "--", *argv], {**env, "TMPDIR": "/tmp"}, contained=True)


@cache
def _program() -> str:
    return shutil.which("bwrap") or "bwrap"


def _try(*options: str) -> str | None:
    """Why bubblewrap cannot run with these options, or None."""
    argv = [_program(), "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", *options, *_ISOLATION, "true"]
    try:
        done = subprocess.run(argv, capture_output=True, text=True, stdin=subprocess.DEVNULL, check=False)
    except OSError:
        return "bubblewrap is not installed"
    return " ".join(done.stderr.split()) or "bubblewrap fails to start" if done.returncode else None


@cache
def bubblewrap_problem() -> str | None:
    """Found by running it, since some hosts forbid the namespaces that it needs."""
    return _try("--unshare-net")


@cache
def overlays_work(home: str) -> bool:
    """They need bubblewrap 0.10, and a HOME with no mount point beneath it."""
    with open("/proc/self/mounts") as mounts:
        if any(line.split()[1].startswith(f"{home}/") for line in mounts):
            return False
    with scratch_folder() as scratch:
        for name in ("upper", "work"):
            (scratch / name).mkdir()
        return _try("--overlay-src", home, "--overlay", f"{scratch}/upper", f"{scratch}/work", home) is None


def _contents(folder: str, leave: Iterable[str] = ()) -> list[_Mount]:
    """One by one, so that something new can be mounted beside them."""
    return [
        _Mount(
            entry.path, ("--symlink", os.readlink(entry.path)) if entry.is_symlink() else ("--ro-bind-try", entry.path)
        )
        for entry in os.scandir(folder)
        if entry.path not in leave
    ]


def _is_bare(folder: str) -> bool:
    """An automounter's folder looks empty too, but is a mount point."""
    try:
        return not (os.path.islink(folder) or os.path.ismount(folder) or os.listdir(folder))
    except OSError:
        return False


@cache
def _machine() -> list[_Mount]:
    """/run is left empty, since its sockets would accept connections even on a read-only mount."""
    fresh = [
        _Mount(path, (option,))
        for path, option in _FRESH.items()
        if os.path.realpath(path) == path and os.path.isdir(path)
    ]
    mounts = _contents("/", leave=[*_FRESH, WORKDIR, "/lost+found"])
    mounts = [_Mount(mount.target, ("--dir",)) if _is_bare(mount.target) else mount for mount in mounts] + fresh
    needed = [os.path.realpath("/etc/resolv.conf"), "/run/current-system"]
    return mounts + _exposing(needed, mounts, WORKDIR)


def _home(agent: AgentHome | None) -> list[_Mount]:
    home = os.path.realpath(Path.home())
    if not os.path.isdir(home) or home == "/":
        return []
    if agent is None:
        if overlays_work(home):
            return [_Mount(home, ("--overlay-src", home, "--tmp-overlay"))]
        return [_Mount(home, ("--tmpfs",)), *_contents(home, leave=[f"{home}/.cache"]), *_cache_contents(home)]
    work = agent.upper.with_name("work")
    for folder in (agent.upper, work):
        folder.mkdir(exist_ok=True)
    if overlays_work(home):
        return [_Mount(home, ("--overlay-src", home, "--overlay", str(agent.upper), str(work)))]
    return [_Mount(home, ("--bind", str(agent.upper))), *_mirrored(home, "", agent)]


def _cache_contents(home: str) -> list[_Mount]:
    return _contents(f"{home}/.cache") if os.path.isdir(f"{home}/.cache") else []


def _mirrored(home: str, folder: str, agent: AgentHome) -> Iterator[_Mount]:
    """Without overlays: the agent's own folders are copied, and all else in HOME is read-only."""
    for mount in _contents(os.path.join(home, folder)):
        path = os.path.relpath(mount.target, home)
        copy = agent.upper / path
        if path in agent.own_folders:
            if not copy.exists():
                copy_own(Path(mount.target), copy, {Path(home, name) for name in agent.history}, keep_links=True)
        elif os.path.isdir(mount.target) and any(own.startswith(f"{path}/") for own in agent.own_folders):
            copy.mkdir(exist_ok=True)
            yield from _mirrored(home, path, agent)
        elif not copy.is_symlink():  # an earlier turn may have left the link there
            yield mount


def _holder(path: str, mounts: Sequence[_Mount]) -> _Mount | None:
    """The mount on which a path lies."""
    around = [mount for mount in mounts if f"{path}/".startswith(f"{mount.target}/")]
    return max(reversed(around), key=lambda mount: len(mount.target), default=None)


def _covers(paths: Iterable[Path], cwd: str) -> list[_Mount]:
    """Outer folders first. What lies within the workspace's own path is gone already."""
    real = sorted({os.path.realpath(path) for path in paths if os.path.exists(path)})
    return [
        _Mount(path, ("--tmpfs",) if os.path.isdir(path) else ("--ro-bind", "/dev/null"))
        for path in real
        if not f"{path}/".startswith(f"{cwd}/")
    ]


@cache
def _tool_folders(search_path: str) -> list[str]:
    """The user's tools and our own interpreter, which may lie in a folder that is otherwise hidden."""
    folders = [Path(sys.prefix), Path(sys.base_prefix)]
    for folder in map(Path, search_path.split(os.pathsep)):
        if folder.is_absolute():
            is_environment = (folder.parent / "pyvenv.cfg").exists() or folder.parent.name == "node_modules"
            folders.append(folder.parent if is_environment else folder)
    return sorted({os.path.realpath(folder) for folder in folders})


def _exposing(paths: Iterable[str], mounts: Sequence[_Mount], cwd: str) -> list[_Mount]:
    return [
        _Mount(path, ("--ro-bind", path))
        for path in paths
        if (holder := _holder(path, mounts))
        and holder.is_empty
        and holder.target != path
        and not f"{path}/".startswith(f"{cwd}/")
        and os.path.exists(path)
    ]


def _room_for(cwd: str, mounts: Sequence[_Mount]) -> list[_Mount]:
    """The folder that a session ran in may be gone, and its mount point cannot be made on a read-only mount."""
    holder = _holder(cwd, mounts)
    if os.path.isdir(cwd) or holder is None or not holder.is_read_only:
        return []
    nearest = next(str(parent) for parent in Path(cwd).parents if parent.is_dir())
    return [_Mount(nearest, ("--tmpfs",)), *_contents(nearest, leave=[mount.target for mount in mounts])]
