"""Every test runs with a bare environment, a throwaway HOME and, where the system allows, only a loopback network."""

import os
import shutil
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from recorder.model.folders import cache_folder
from recorder.store import Store
from tests.support import enter_loopback_network

PASSED_ON = ("CI", "RECORDER_LONG_TESTS", "RECORDER_ALL_AGENTS", "RECORDER_TEST_DOCKER", "TMPDIR")
LONG = bool(os.environ.get("RECORDER_LONG_TESTS"))
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=1000 if LONG else 40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_configure(config):
    if hasattr(config, "workerinput"):  # an xdist worker inherits all of this
        return
    enter_loopback_network()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's `&` has it ignored, also by what we start
    kept = {name: os.environ[name] for name in PASSED_ON if name in os.environ}
    kept["RECORDER_CACHE"] = str(cache_folder())
    # Only these tools are taken from the developer's PATH, so that no agent of theirs is ever found.
    tools = cache_folder() / "test-tools"
    tools.mkdir(parents=True, exist_ok=True)
    for name in ("node", "npm", "git", "rg", "tmux", "bwrap", "podman", "chromium"):
        if (found := shutil.which(name)) and not (tools / name).exists():
            (tools / name).unlink(missing_ok=True)
            (tools / name).symlink_to(found)
    path = os.pathsep.join([str(Path(sys.executable).parent), str(tools), "/usr/bin", "/bin", "/usr/sbin", "/sbin"])
    os.environ.clear()
    os.environ.update(kept, PATH=path, LANG="C.UTF-8", TERM="xterm-256color", HOME="/nonexistent")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("RECORDER_DB", str(folder / "store" / "recorder.db"))
    return folder


@pytest.fixture
def store(home):
    """The store that the `recorder` command also uses in this test."""
    with Store() as opened:
        yield opened
