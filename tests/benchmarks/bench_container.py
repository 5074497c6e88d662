"""What a session in a container costs, beside a bare `podman run` of the same image."""

import os
import shlex
import shutil

from recorder.sandbox.container.engine import find_engine
from tests.benchmarks.measuring import isolated, report, side_by_side, time_once
from tests.containers.support import BASE, harbor_task, import_base_image, own_podman
from tests.support import RECORDER, write_files

SESSIONS = 10


def containers_started(scratch, command):
    """Counted by a podman that notes each `run`."""
    noting = f'#!/bin/sh\n[ "$1" = run ] && echo >>{scratch}/runs\nexec {shlex.quote(shutil.which("podman"))} "$@"\n'
    (write_files(scratch / "bin", {"podman": noting}) / "podman").chmod(0o755)
    time_once(command, env=os.environ | {"PATH": f"{scratch}/bin:{os.environ['PATH']}"})
    return len((scratch / "runs").read_text())


def main(scratch):
    import_base_image(scratch)
    task = harbor_task(scratch / "task", {})
    few, many = ([RECORDER, "run", task, "-a", "oracle", "-j", 1, "-n", n] for n in (1, SESSIONS + 1))
    each = containers_started(scratch, many) // (SESSIONS + 1)
    bare = ["podman", "run", "--rm", "--network=none", *find_engine().limits, BASE, "sh", "-c", ":"]
    one, more, theirs = side_by_side([few, many, bare])
    ours = (more.wall_s - one.wall_s) / SESSIONS
    print(f"One session, whole process: {one}")
    ratio = ours / each / theirs.wall_s
    figure = f"{ours:.2f} s for {each} containers; podman run {theirs.wall_s:.2f} s: {ratio:.2f}x for each"
    report("Each further session", figure, "2x", ratio <= 2)


if __name__ == "__main__":
    with isolated() as folder, own_podman() as variables:
        os.environ.update(variables, PATH=os.environ["PATH"] + ":/usr/sbin")
        main(folder)
