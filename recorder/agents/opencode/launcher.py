"""Start Opencode, and fetch a conversation from its database."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from recorder.agents.agent import Invocation, Launch
from recorder.agents.attachments import attached_files
from recorder.agents.builtin import DUMMY_KEY, SCRIPTED_PROVIDER, BuiltinCli, script_name
from recorder.agents.package import Package
from recorder.agents.settings import first_setting, parse_settings, read_settings, setting, write_json
from recorder.model.errors import RecorderError
from recorder.model.script import SCRIPTED_PRICE
from recorder.model.transcript import NativeLog
from recorder.store.opencode_database import conversation_rows, main_sessions

_CONFIG_NAMES = ("opencode.jsonc", "opencode.json")
_OFF_WHEN_SCRIPTED = ("MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "CLAUDE_CODE", "EXTERNAL_SKILLS", "SHARE")
_PLUGIN_KIT = "@opencode-ai/plugin"


class Opencode(BuiltinCli):
    name = log_format = "opencode"
    package = Package("npm", "opencode-ai", "1.19.5", "opencode", finishing_script="postinstall.mjs")
    example_model = "anthropic/claude-sonnet-4-6"
    needs_provider = True
    housekeeping = (
        "/.opencode/.gitignore",
        "/.opencode/node_modules/",
        "/.opencode/package*.json",
        "/.opencode/bun.lock",
    )

    def __init__(self, variant_env: Mapping[str, str]) -> None:
        super().__init__(variant_env)
        self.config = self.user_folder("XDG_CONFIG_HOME", ".config").path / "opencode"
        self.state = self.user_folder("XDG_STATE_HOME", ".local/state")
        data = self.user_folder("XDG_DATA_HOME", ".local/share")
        self.history = data.under_home("opencode/storage", "opencode/snapshot", "opencode/tool-output", "opencode/log")
        self.history_files = data.under_home("opencode/opencode*.db*")
        self.history_files += self.state.under_home("opencode/prompt-history.jsonl")
        self.logins = data.under_home("opencode/auth.json", "opencode/mcp-auth.json")

    def command(self, launch: Launch) -> Invocation:
        argv = [str(launch.program), "run", "--auto", "--thinking", f"--model={launch.model}"]
        if launch.turn == 1:
            argv.append(f"--title=recorder {launch.conversation}")  # or it pays a model to think of one
        elif session_id := _session_id(launch):
            argv.append(f"--session={session_id}")
        else:
            raise RecorderError("Opencode kept no conversation to continue. See why with: recorder replay last")
        argv += [f"--file={launch.cwd / name}" for name in attached_files(launch.prompt, launch.workspace)]
        if launch.scripted:
            argv.append("--pure")
        # A database of its own keeps the login but not the history, and parallel first starts race on a shared one.
        env = {"OPENCODE_DB": str(_database(launch)), "OPENCODE_DISABLE_AUTOUPDATE": "1"}
        # Only stdin is exact: as an argument, the prompt reaches the model in quotes.
        return Invocation([*argv, *launch.args], env, launch.prompt.encode())

    def use_scripted(self, launch: Launch, url: str) -> dict[str, str]:
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{url}/v1", "apiKey": DUMMY_KEY},
            "models": {
                script_name(launch): {"limit": {"context": 1_000_000, "output": 32_000}, "cost": SCRIPTED_PRICE}
            },
        }
        config = {
            "provider": {SCRIPTED_PROVIDER: provider},
            "enabled_providers": [SCRIPTED_PROVIDER],
            "snapshot": False,
        }
        folder = launch.home / ".config" / "opencode"
        # Unless a folder seems to have its kit for plugins already, Opencode downloads it.
        write_json(folder / "package-lock.json", {"packages": {"": {"dependencies": {_PLUGIN_KIT: "*"}}}})
        (folder / "node_modules").mkdir(exist_ok=True)
        switches = {f"OPENCODE_DISABLE_{name}": "1" for name in _OFF_WHEN_SCRIPTED}
        return {**switches, "OPENCODE_CONFIG_CONTENT": json.dumps(config)}

    def read_log(self, launch: Launch) -> NativeLog:
        if not (session_id := _session_id(launch)):
            return {}
        return {"opencode.json": json.dumps(conversation_rows(_database(launch), session_id)).encode()}

    def settings_files(self) -> list[Path]:
        named = [Path(path)] if (path := self.variable("OPENCODE_CONFIG")) else []
        return [*named, *(self.config / name for name in (*_CONFIG_NAMES, "config.json"))]

    def user_settings(self) -> list[dict[str, Any]]:
        return [*filter(None, [self._inline_settings()]), *super().user_settings()]

    def instruction_files(self) -> list[Path]:
        folders = (kind + ending for kind in ("agent", "skill", "plugin", "tool") for ending in ("", "s"))
        borrowed = (".claude/CLAUDE.md", ".claude/skills", ".agents/skills")
        return [*(self.config / name for name in ("AGENTS.md", *folders)), *(Path.home() / name for name in borrowed)]

    def configured_model(self, workspace: Path | None) -> str | None:
        folders = [workspace / ".opencode", workspace] if workspace else []
        files = [*(folder / name for folder in folders for name in _CONFIG_NAMES), *self.settings_files()]
        return setting(self._inline_settings(), "model") or first_setting(files, "model") or self._last_picked_model()

    def own_credentials(self, model: str | None) -> set[str]:
        return super().own_credentials(model) | {"OPENCODE_AUTH_CONTENT", "OPENCODE_CONFIG_CONTENT"}

    def limitations(self) -> list[str]:
        if shutil.which("rg") or (self.user_folder("XDG_CACHE_HOME", ".cache").path / "opencode/bin/rg").exists():
            return []
        return ["ripgrep is not on PATH: Opencode downloads it for its first search, and cannot search offline."]

    def _inline_settings(self) -> dict[str, Any]:
        return parse_settings(self.variable("OPENCODE_CONFIG_CONTENT"), ".json", "OPENCODE_CONFIG_CONTENT")

    def _last_picked_model(self) -> str | None:
        """What the user last chose in Opencode's own interface."""
        match read_settings(self.state.path / "opencode" / "model.json").get("recent"):
            case [{"providerID": provider, "modelID": model}, *_]:
                return f"{provider}/{model}"
        return None


def _database(launch: Launch) -> Path:
    return launch.state / "opencode.db"


def _session_id(launch: Launch) -> str | None:
    return next((str(row["id"]) for row in main_sessions(_database(launch))), None)
