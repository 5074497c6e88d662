"""Start Codex, and find a conversation among its session files."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

from recorder.agents.agent import Invocation, Launch
from recorder.agents.builtin import DUMMY_KEY, SCRIPTED_PROVIDER, BuiltinCli, changed_since_start, read_files
from recorder.agents.package import Package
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
        self.history = self.folder.under_home("sessions", "archived_sessions", "log", "memories")
        self.history_files = self.folder.under_home("history.jsonl", "session_index.jsonl", "*.sqlite*")
        self.logins = self.folder.under_home("auth.json")

    def command(self, launch: Launch) -> Invocation:
        self.folder.require_writable(launch)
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
        return read_files(self._session_files(launch))

    def _session_files(self, launch: Launch) -> dict[Path, dict[str, Any]]:
        """With their headers, the main one first. Codex picks its own ids, but no one else works in our folder."""
        paths = changed_since_start(launch, self.folder.history(launch, "sessions").glob("*/*/*/rollout-*.jsonl"))
        headers = {path: _header(path) for path in paths}
        ours = [path for path in paths if launch.confined or _same_folder(headers[path].get("cwd"), launch.cwd)]
        return {path: headers[path] for path in sorted(ours, key=lambda path: headers[path].get("source") != "exec")}

    def _thread_id(self, launch: Launch) -> str:
        for header in self._session_files(launch).values():
            if "id" in header:
                return str(header["id"])
        raise RecorderError("Codex kept no conversation to continue. See why with: recorder replay last")

    def settings_files(self) -> list[Path]:
        return [self.folder.path / "config.toml"]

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


def _header(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        try:
            return dict(json.loads(file.readline())["payload"])
        except (ValueError, KeyError, TypeError):  # not written yet
            return {}


def _same_folder(named: str | None, cwd: Path) -> bool:
    return named in (str(cwd), str(cwd.resolve()))
