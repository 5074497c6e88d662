"""Start Codex, and find a conversation among its session files."""

from collections.abc import Mapping
from pathlib import Path

import tomli_w

from recorder.agents.agent import Invocation, Launch, Live
from recorder.agents.builtin import DUMMY_KEY, SCRIPTED_PROVIDER, BuiltinCli, started_at
from recorder.agents.codex.header import parent_thread, thread_header
from recorder.agents.history import changed_since, header_of, is_within, read_files
from recorder.agents.package import Package
from recorder.agents.parsing.values import string
from recorder.agents.settings import first_setting
from recorder.model.errors import RecorderError
from recorder.model.transcript import NativeLog


class Codex(BuiltinCli):
    name = log_format = "codex"
    package = Package("npm", "@openai/codex", "0.177.4", "codex")
    example_model = "gpt-5.5"

    def __init__(self, variant_env: Mapping[str, str]) -> None:
        super().__init__(variant_env)
        self.folder = self.user_folder("CODEX_HOME", ".codex")
        self.history = self.folder.under_home("sessions", "archived_sessions", "log", "memories", "shell_snapshots")
        self.history_files = self.folder.globs("history.jsonl", "session_index.jsonl", "*.sqlite*")
        self.own_paths = self.folder.under_home(".")
        self.logins = self.folder.under_home("auth.json", ".credentials.json")  # the second is for MCP servers

    def command(self, launch: Launch) -> Invocation:
        # Codex's own sandbox cannot always start inside ours, and it then drops the commands that failed.
        argv = [str(launch.program), "exec", "--dangerously-bypass-approvals-and-sandbox", "--skip-git-repo-check"]
        # Without this, it waits for ever for a provider that refuses connections.
        argv += ["-c", "features.unbounded_connection_retries=false", f"--model={launch.model}", *launch.args]
        if launch.turn > 1:
            argv += ["resume", self._thread_id(launch)]
        # The user's databases index their history, so a confined Codex cannot see them.
        env = {"CODEX_SQLITE_HOME": str(launch.state / "codex")} if launch.confined else {}
        return Invocation([*argv, "-"], env, launch.prompt.encode())

    def use_scripted(self, launch: Launch, url: str) -> dict[str, str]:
        provider = {"name": SCRIPTED_PROVIDER, "base_url": f"{url}/v1", "env_key": "SCRIPTED_KEY"}
        config = {
            "model_provider": SCRIPTED_PROVIDER,
            "model_providers": {SCRIPTED_PROVIDER: {**provider, "request_max_retries": 0, "stream_max_retries": 0}},
            "check_for_update_on_startup": False,
            "analytics": {"enabled": False},
            "features": {"plugins": False, "apps": False, "shell_snapshot": False},
        }
        folder = launch.home / self.folder.default
        folder.mkdir(exist_ok=True)
        (folder / "config.toml").write_text(tomli_w.dumps(config), encoding="utf-8")
        return {"CODEX_HOME": str(folder), "SCRIPTED_KEY": DUMMY_KEY}

    def read_log(self, launch: Launch) -> NativeLog:
        return read_files(path for paths in self._own_threads(launch).values() for path in paths)

    def live_conversations(self, live: Live) -> dict[str, NativeLog]:
        threads = _threads(self.folder.path / "sessions", live.since, live.folder)
        return {thread_id: read_files(paths) for thread_id, paths in threads.items()}

    def _own_threads(self, launch: Launch) -> dict[str, list[Path]]:
        """Codex picks its own IDs, but no one else works in our folder."""
        return _threads(self.folder.history(launch, "sessions"), started_at(launch), launch.cwd)

    def _thread_id(self, launch: Launch) -> str:
        if threads := self._own_threads(launch):
            return min(threads)  # IDs begin with their time
        raise RecorderError("Codex kept no conversation to continue. See why with: recorder replay last")

    def past_sessions(self) -> dict[Path, list[str]]:
        return {self.folder.path: ["sessions/**/rollout-*.jsonl", "archived_sessions/rollout-*.jsonl"]}

    def settings_files(self) -> list[Path]:
        return [self.folder.path / "config.toml"]

    def credential_files(self) -> list[Path]:
        return [*super().credential_files(), self.folder.path / ".env"]

    def instruction_files(self) -> list[Path]:
        names = ("AGENTS.md", "AGENTS.override.md", "hooks.json", "agents", "rules", "skills")
        return [*(self.folder.path / name for name in names), Path.home() / ".agents/skills"]

    def configured_model(self, workspace: Path | None) -> str | None:
        project = [workspace / ".codex" / "config.toml"] if workspace else []
        return first_setting([*project, *self.settings_files()], "model")

    def own_credentials(self, model: str | None) -> set[str]:
        return {"CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "OPENAI_API_KEY"}

    def limitations(self) -> list[str]:
        return ["Codex attaches no files: it gets the @path and has to read the file itself."]


def _threads(sessions: Path, since: float, folder: Path) -> dict[str, list[Path]]:
    """The files of each main thread, its sub-agents' among them."""
    threads: dict[str, list[Path]] = {}
    roots: dict[str | None, str] = {}
    for path in changed_since(since, sessions.glob("*/*/*/rollout-*.jsonl")):
        header = thread_header(header_of(path))
        thread_id = string(header.get("id"))
        root = roots.get(parent_thread(header)) or string(header.get("session_id")) or thread_id
        if root in threads or is_within(header.get("cwd"), folder):
            roots[thread_id] = root
            threads.setdefault(root, []).append(path)
    return threads
