"""`recorder agents`, and installing with the real npm from a registry of our own on loopback."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from recorder.agents.install import install_package
from recorder.agents.package import Package
from recorder.agents.registry import find_agent
from recorder.model.errors import RecorderError
from recorder.traffic.protocols.encoding import json_response
from recorder.traffic.server import HttpResponse, ModelServer
from tests.support import need, recorder, recorder_json, refusal, write_files

MANIFEST = {"name": "tool", "version": "1.0.0", "bin": {"tool": "tool.js"}, "scripts": {"install": "exit 1"}}
FINISH = "require('fs').appendFileSync(__dirname + '/finished', JSON.stringify(process.env))"


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RECORDER_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def registry(tmp_path, monkeypatch):
    need("npm")
    files = {"package.json": json.dumps(MANIFEST), "tool.js": "#!/usr/bin/env node\n", "finish.js": FINISH}
    source = write_files(tmp_path / "source/package", files)
    archive = Path(shutil.make_archive(tmp_path / "tool", "gztar", source.parent, source.name))

    def respond(request):
        if request.path.endswith(".tgz"):
            return HttpResponse(200, {}, [archive.read_bytes()])
        release = {**MANIFEST, "dist": {"tarball": f"{server.url}/tool.tgz"}}
        return json_response({"name": "tool", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": release}})

    with ModelServer(respond) as server:
        monkeypatch.setenv("npm_config_registry", server.url)
        monkeypatch.setenv("npm_config_update_notifier", "false")
        yield


def test_two_installs_at_once_make_one_copy_whose_script_saw_no_key_and_no_home(registry, home, monkeypatch):
    monkeypatch.setenv("ACME_API_KEY", "secret")
    package = Package("npm", "tool", "1.0.0", "tool", "finish.js")
    write_files(package.folder, {"left-by-a-killed-install": ""})
    assert package.find_program() is None
    with ThreadPoolExecutor() as pool:
        assert set(pool.map(install_package, [package] * 2)) == {package.find_program()}
    seen = json.loads((package.folder / "node_modules/tool/finished").read_text())
    assert "ACME_API_KEY" not in seen
    assert seen["HOME"] != str(home)
    assert not (package.folder / "left-by-a-killed-install").exists()


def test_a_failed_install_leaves_nothing(registry):
    package = Package("npm", "tool", "2.0.0", "tool")
    with pytest.raises(RecorderError, match=r"Could not install tool 2\.0\.0: .*No matching version"):
        install_package(package)
    assert not package.folder.exists()


def test_agents_shows_the_copy_on_path_and_what_would_stop_a_run(tmp_path, home, monkeypatch):
    package = write_files(tmp_path / "node_modules/opencode-ai", {"package.json": '{"version": "1.2.3"}', "cli": ""})
    write_files(tmp_path, {"bin/claude": "#!/bin/sh\necho '4.5.6 (Claude Code)'"})
    (tmp_path / "bin/opencode").symlink_to(package / "cli")
    for program in (tmp_path / "bin").iterdir():
        program.chmod(0o755)
    write_files(home, {".config/opencode/opencode.json": '{"model": "acme/big"}'})
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")

    statuses = {status["name"]: status for status in recorder_json("agents")}
    assert [statuses[name]["version"] for name in ("opencode", "claude", "codex")] == ["1.2.3", "4.5.6", None]
    assert "No login or key was found" in statuses["opencode"]["problems"][0]
    assert "No model is set" in statuses["claude"]["problems"][0]
    assert "recorder agents install codex" in statuses["codex"]["problems"][0]
    monkeypatch.setenv("ACME_API_KEY", "key")
    assert recorder("agents").stdout.splitlines()[1].split() == ["opencode", "1.2.3", "acme/big", "ready"]
    assert find_agent("claude").version() is None  # a run does not start it to ask, but reads its log
    assert "no package to install" in refusal("agents", "install", "opencode", "oracle")
