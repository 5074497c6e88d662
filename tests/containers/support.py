"""A container engine of the tests' own, with a base image made from this machine's programs."""

import json
import os
import re
import shutil
import subprocess
import tarfile
import tempfile
from contextlib import contextmanager
from pathlib import Path

from recorder.model.scratch import remove_path
from tests.support import missing, need, recorder_json, wait_until, write_files

BASE = "localhost/recorder-test-base"
PROGRAMS = (
    "bash cat chmod chown cp find grep id ln ls mkdir mkfifo mktemp mv rm sh sleep stat stty tail tar timeout touch"
)
OPENCODES_LIBRARIES = ("libpthread.so.0", "libdl.so.2", "libm.so.6")
ACCOUNTS = "root:x:0:0::/root:/bin/sh\nworker:x:1234:1234::/home/worker:/bin/sh\n"
# A bridge takes longer to make than the rest of a container.
NO_NETWORK = '[environment]\nnetwork_mode = "no-network"\n'


def ask_engine(*arguments):
    argv = [os.environ["RECORDER_ENGINE"], *map(str, arguments)]
    return subprocess.run(argv, check=True, capture_output=True, text=True).stdout


def own_engine():
    return own_docker(folders) if (folders := os.environ.get("RECORDER_TEST_DOCKER")) else own_podman()


@contextmanager
def own_docker(folders):
    """The variables that lead to a daemon started from the programs in these folders. It takes root."""
    with tempfile.TemporaryDirectory(prefix="docker-") as folder, open(f"{folder}/log", "w") as log:
        address = f"unix://{folder}/socket"
        variables = {"RECORDER_ENGINE": "docker", "DOCKER_HOST": address, "PATH": f"{folders}:{os.environ['PATH']}"}
        settings = {"hosts": [address], "data-root": f"{folder}/data", "exec-root": f"{folder}/run"}
        settings |= {"pidfile": f"{folder}/pid", "deprecated-key-path": f"{folder}/key"}
        write_files(folder, {"daemon.json": json.dumps(settings)})
        argv = ["dockerd", f"--config-file={folder}/daemon.json"]
        with subprocess.Popen(argv, env=os.environ | variables, stdout=log, stderr=log) as daemon:
            try:
                wait_until(lambda: "API listen" in Path(log.name).read_text() or daemon.poll() is not None)
                assert daemon.poll() is None, Path(log.name).read_text()
                yield variables
            finally:
                daemon.terminate()
        subprocess.run(["umount", f"{folder}/run/netns/default"], capture_output=True, check=False)


@contextmanager
def own_podman():
    """The variables that keep podman's storage and settings in a temporary folder."""
    need("podman")
    folder = Path(tempfile.mkdtemp(prefix="podman-"))  # podman allows only short paths
    storage = f'[storage]\ndriver = "overlay"\ngraphroot = "{folder}/graph"\nrunroot = "{folder}/run"\n'
    storage += f'rootless_storage_path = "{folder}/graph"\n'
    settings = (
        f'[engine]\nruntime = "runc"\ntmp_dir = "{folder}/tmp"\nevents_logger = "none"\ncgroup_manager = "cgroupfs"\n'
        f'lock_type = "file"\n[network]\nnetwork_config_dir = "{folder}/networks"\n'
    )
    write_files(folder, {"storage.conf": storage, "containers.conf": settings})
    try:
        yield {
            "RECORDER_ENGINE": "podman",
            "CONTAINERS_STORAGE_CONF": f"{folder}/storage.conf",
            "CONTAINERS_CONF": f"{folder}/containers.conf",
        }
    finally:
        subprocess.run(["umount", "--recursive", f"{folder}/graph/overlay"], capture_output=True, check=False)
        remove_path(folder)


def import_base_image(scratch):
    programs = {name: shutil.which(name) for name in PROGRAMS.split()}
    linked = subprocess.run(["ldd", *programs.values()], capture_output=True, text=True, check=True).stdout
    libraries = set(re.findall(r"(/\S+) \(0x", linked))
    libc = next(Path(path) for path in libraries if "/libc.so" in path)
    libraries |= {str(libc.with_name(name)) for name in OPENCODES_LIBRARIES}
    root = write_files(scratch / "root", {"etc/passwd": ACCOUNTS, "etc/group": "root:x:0:\n", "etc/motd": "Welcome\n"})
    for folder, mode in {"tmp": 0o1777, "root": 0o700, "home": 0o755}.items():
        (root / folder).mkdir()
        (root / folder).chmod(mode)
    with tarfile.open(scratch / "root.tar", "w", dereference=True) as archive:
        archive.add(root, ".")
        for name, path in programs.items():
            archive.add(path, f"bin/{name}")
        for path in libraries:
            archive.add(path)
    try:
        ask_engine("import", "--change", "ENV PATH=/bin", scratch / "root.tar", BASE)
    except subprocess.CalledProcessError as error:
        missing(f"The container engine does not work here: {error.stderr}")


def need_memory_limits():
    if os.geteuid() and not Path("/sys/fs/cgroup/cgroup.controllers").exists():
        missing("rootless podman cannot limit memory under cgroups v1")


def verifier(condition):
    return f"#!/bin/bash\nif {condition}; then echo 1; else echo 0; fi >/logs/verifier/reward.txt\n"


def harbor_task(folder, files):
    """One that asks for /app/done, unless `files` say otherwise. None leaves a file out."""
    usual = {
        "instruction.md": "Make the file done.\n",
        "task.toml": NO_NETWORK,
        "environment/Dockerfile": f"FROM {BASE}\nWORKDIR /app\n",
        "tests/test.sh": verifier("[ -f /app/done ]"),
        "solution/solve.sh": "touch done\n",
    }
    return write_files(folder, {name: text for name, text in (usual | files).items() if text is not None})


def run(task, *agents, **options):
    """The sessions by agent."""
    chosen = [word for agent in agents for word in ("-a", agent)]
    return {session["agent"]: session for session in recorder_json("run", task, *chosen, **options)}


def containers_left():
    return ask_engine("ps", "--all", "--quiet").split()
