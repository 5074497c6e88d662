import os
import socket
import stat

import pytest

from recorder.model.command import Command
from recorder.model.session import Setting
from recorder.sandbox import bubblewrap, executing, local
from recorder.sandbox.choosing import Sandboxes
from recorder.sandbox.executing import execute
from recorder.sandbox.sandbox import Access, AgentHome
from recorder.store.trees import write_tree
from recorder.workspace.folders import snapshot_all
from tests.support import files_in, git, need_sandbox, recorder, recorder_json, shell_agents, wait_until, write_files


@pytest.fixture(autouse=True)
def sandbox():
    need_sandbox()


@pytest.fixture
def shell(store, tmp_path):
    tree = write_tree(store, snapshot_all(store, write_files(tmp_path / "start", {"folder/file": "x"})))
    with Sandboxes(store) as sandboxes:

        def run(script, access=None, **setting):
            with sandboxes.get("bubblewrap").restore(Setting(start_tree=tree, **setting), {}) as place:
                result = execute(place.command(["sh", "-c", script], os.environ, access or Access()), 30)
            return result.output.decode()

        yield run


def test_an_agent_sees_its_config_but_no_answers_credentials_or_histories(home, monkeypatch, store):
    project = home / "project"
    secret = ["tasks/t/tests/check", "tasks/t/solution/solve.sh", "copy-of-the-tests"]
    write_files(project, {"tasks/t/instruction.md": "Look.", **dict.fromkeys(secret, "MARK-hidden")})
    git(project, "init")
    private = [
        ".ssh/id",
        ".netrc",
        ".codex/auth.json",
        ".claude/projects/p/s.jsonl",
        ".local/share/opencode/opencode.db",
    ]
    write_files(home, {".config/tool": "MARK-config", **dict.fromkeys(private, "MARK-hidden")})
    monkeypatch.setenv("OTHER_API_KEY", "MARK-hidden")
    monkeypatch.setenv("EDITOR", "MARK-env")
    look = "grep -rhoa --exclude-dir=.venv 'MARK-[a-z]\\+' ~ /tmp 2>/dev/null | sort -u; env | grep -o 'MARK-[a-z]*'"
    shell_agents(
        project,
        looks=f"{look}; echo x 2>/dev/null > ~/.config/tool; touch /usr/x 2>/dev/null && echo wrote; cat {store.path} 2>/dev/null; pwd",
    )
    recorder("run", "tasks/t", "-a", "looks", cwd=project)
    assert recorder_json("show", "last")["steps"][-1]["output"].split() == ["MARK-config", "MARK-env", "/workspace"]
    assert (home / ".config/tool").read_text() == "MARK-config"


@pytest.mark.parametrize("overlays", [True, False])
def test_writes_to_home_never_reach_it(shell, home, tmp_path, monkeypatch, overlays):
    if not overlays:
        monkeypatch.setattr(bubblewrap, "overlays_work", lambda home: False)
    write_files(home, {".config/cli/login": "old\n", ".config/cli/past/log": "", ".config/other": "kept\n"})
    (home / "link").symlink_to(".config/other")
    before = files_in(home / ".config")
    os.mknod(home / ".config/cli/socket", stat.S_IFSOCK | 0o600)  # as a running CLI keeps one
    access = Access(home=AgentHome(tmp_path / "upper", [".config/cli"], [".config/cli/past"]))
    assert shell("cd; cat .config/cli/login link; echo new > n; mv n .config/cli/login", access) == "old\nkept\n"
    assert shell("cd; cat .config/cli/login; rm .config/other 2>/dev/null", access) == "new\n"
    assert (
        shell("cd; cat .config/other; mkdir -p .cache/tool && echo cached; rm -r .config 2>/dev/null")
        == "kept\ncached\n"
    )
    assert (tmp_path / "upper/.config/cli/login").read_text() == "new\n"
    (home / ".config/cli/socket").unlink()
    assert files_in(home / ".config") == before


def test_a_check_has_no_network_unless_it_asks(shell):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"import socket; socket.create_connection({server.getsockname()!r})"
        script = f'python3 -c "{connect}" 2>/dev/null; echo $?'
        assert (shell(script), shell(script, Access(network=True))) == ("1\n", "0\n")


def test_a_check_can_rename_a_folder_and_the_next_sees_nothing_of_it(shell):
    for _ in range(3):
        assert shell("ls; python3 -c \"import os; os.rename('folder', 'other')\"; ls") == "folder\nother\n"


def test_a_workspace_gets_its_old_path_though_that_is_gone(shell):
    assert shell("pwd; ls; ls /usr | grep -x bin", source="/usr/gone/project") == "/usr/gone/project\nfolder\nbin\n"


def test_a_large_workspace_is_removed_though_nobody_waits_for_that(store, tmp_path, monkeypatch):
    monkeypatch.setattr(local, "MANY_FILES", 0)
    tree = write_tree(store, snapshot_all(store, write_files(tmp_path / "start", {"folder/file": "x"})))
    with Sandboxes(store) as sandboxes, sandboxes.get("host").restore(Setting(start_tree=tree), {}) as place:
        (place.folder / "folder").chmod(0o500)
    wait_until(lambda: not place.folder.parent.exists())


def test_history_that_appears_during_a_batch_is_hidden(shell, home):
    assert shell("echo first") == "first\n"
    write_files(home, {".codex/state_9.sqlite": "past", ".codex/config.toml": "settings"})
    assert shell("cat ~/.codex/state_9.sqlite ~/.codex/config.toml 2>/dev/null") == "settings"


def test_a_flood_and_a_hang_are_cut_off(store, tmp_path, monkeypatch):
    monkeypatch.setattr(executing, "MAX_OUTPUT_BYTES", 10**6)
    assert execute(Command(["yes"], os.environ, tmp_path), 60).problem == "printed more than 1 MB"
    hung = execute(Command(["sh", "-c", "echo begun; exec sleep 600 >&- 2>&-"], os.environ, tmp_path), 1)
    assert hung == (None, b"begun\n", "did not finish in 1 s")
