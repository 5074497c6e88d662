"""Start Opencode, and fetch a conversation from its database."""

import json
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from recorder.agents.agent import Invocation, Launch, Live
from recorder.agents.attachments import attached_files
from recorder.agents.builtin import DUMMY_KEY, SCRIPTED_PROVIDER, BuiltinCli, UserFolder, script_name
from recorder.agents.history import changed_since, is_within, read_files
from recorder.agents.package import Package
from recorder.agents.parsing.json_text import load_json
from recorder.agents.parsing.values import Record, record
from recorder.agents.settings import first_setting, parse_settings, read_settings, setting, variables_named, write_json
from recorder.model.errors import RecorderError
from recorder.model.script import SCRIPTED_PRICE
from recorder.model.transcript import NativeLog
from recorder.store.opencode_database import conversation_rows, main_sessions

_CONFIG_NAMES = ("opencode.jsonc", "opencode.json")
_HISTORY = ("storage", "snapshot", "tool-output", "log", "plans")
_OFF_WHEN_SCRIPTED = ("MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "CLAUDE_CODE", "EXTERNAL_SKILLS", "SHARE")
_DIAGNOSTICS_READ_BYTES = 2 << 20
_KEY_IN_FILE = re.compile(r'(?:key|token|secret|authorization)"\s*:\s*"[^"]*\{file:([^}]+)\}', re.IGNORECASE)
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
        config, cache = self.user_folder("XDG_CONFIG_HOME", ".config"), self.user_folder("XDG_CACHE_HOME", ".cache")
        self.state = self.user_folder("XDG_STATE_HOME", ".local/state")
        self.data_home = data = self.user_folder("XDG_DATA_HOME", ".local/share")
        self.config, self.data, self.cache = (folder.path / "opencode" for folder in (config, data, cache))
        self.own_paths = [
            path for folder in (config, data, cache, self.state) for path in folder.under_home("opencode")
        ]
        for folder in self._added_folders():
            if folder.is_dir() and not (folder / ".gitignore").exists():  # it fails to start if it cannot write one
                self.own_paths += UserFolder(".opencode", folder.absolute()).under_home(".")[-1:]
        self.history = data.under_home(*(f"opencode/{name}" for name in _HISTORY))
        self.history_files = data.globs("opencode/opencode*.db*")
        self.history_files += self.state.globs("opencode/prompt-*.jsonl")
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
        session_id = _session_id(launch)
        diagnostics = self.data_home.history(launch, "opencode/log")
        return _log(_database(launch), session_id, diagnostics) if session_id else {}

    def live_conversations(self, live: Live) -> dict[str, NativeLog]:
        named = self.variable("OPENCODE_DB")
        return {
            row["id"]: _log(database, row["id"], self.data / "log")
            for database in ([self.data / named] if named else self.data.glob("opencode*.db"))
            for row in main_sessions(database, updated_since=live.since)
            if is_within(row["directory"], live.folder)
        }

    def past_sessions(self) -> dict[Path, list[str]]:
        return {self.data: ["opencode*.db", "storage/session/*/../.."]}

    def settings_files(self) -> list[Path]:
        named = [Path(path)] if (path := self.variable("OPENCODE_CONFIG")) else []
        added = (folder / name for folder in self._added_folders() for name in _CONFIG_NAMES)
        return [*added, *named, *(self.config / name for name in (*_CONFIG_NAMES, "config.json"))]

    def credential_files(self) -> list[Path]:
        named = [
            settings.parent / Path(path).expanduser()
            for settings in filter(Path.is_file, self.settings_files())
            for path in _KEY_IN_FILE.findall(settings.read_text(errors="replace"))
        ]
        return [*super().credential_files(), *named]

    def _added_folders(self) -> list[Path]:
        """Read besides its usual folder, most binding first."""
        named = self.variable("OPENCODE_CONFIG_DIR")
        return [*([Path(named)] if named else []), Path.home() / ".opencode"]

    def with_variables(self, value: str) -> str:
        """A setting as Opencode reads it."""
        return re.sub(r"\{env:(\w+)\}", lambda found: self.variable(found[1]), value)

    def user_settings(self) -> list[dict[str, Any]]:
        return [*filter(None, [self._inline_settings()]), *super().user_settings()]

    def instruction_files(self) -> list[Path]:
        kinds = [kind + ending for kind in ("agent", "skill", "plugin", "tool") for ending in ("", "s")]
        own = (folder / name for folder in (self.config, *self._added_folders()) for name in ("AGENTS.md", *kinds))
        borrowed = (".claude/CLAUDE.md", ".claude/skills", ".agents/skills")
        return [*own, *(Path.home() / name for name in borrowed)]

    def configured_model(self, workspace: Path | None) -> str | None:
        folders = [workspace / ".opencode", workspace] if workspace else []
        files = [*(folder / name for folder in folders for name in _CONFIG_NAMES), *self.settings_files()]
        model = setting(self._inline_settings(), "model") or first_setting(files, "model")
        return self.with_variables(model or "") or self._last_picked_model()

    def own_credentials(self, model: str | None) -> set[str]:
        listed = record(self.catalogue().get((model or "").partition("/")[0])).get("env")
        inline = {"OPENCODE_AUTH_CONTENT", "OPENCODE_CONFIG_CONTENT"}
        return super().own_credentials(model) | variables_named(listed) | inline

    def catalogue(self) -> Record:
        """Its list of providers; empty before its first download."""
        return record(load_json(read_files([self.cache / "models.json"]).get("models.json", b"")))

    def limitations(self) -> list[str]:
        if shutil.which("rg") or (self.cache / "bin/rg").exists():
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


def _log(database: Path, session_id: str, diagnostics: Path) -> NativeLog:
    rows = conversation_rows(database, session_id)
    log = {"opencode.json": json.dumps(rows).encode()}
    ids = {str(row["id"]).encode() for row in rows["session"]}
    since = min((row["time_created"] / 1000 for row in rows["session"]), default=0)
    if errors := b"".join(_stream_errors(changed_since(since, diagnostics.glob("*.log")), ids)):
        log["opencode.log"] = errors
    return log


def _stream_errors(files: list[Path], session_ids: set[bytes]) -> Iterator[bytes]:
    """A request that is refused and tried again leaves no other trace. All of the user's sessions share these files."""
    for path in files:
        with path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - _DIAGNOSTICS_READ_BYTES))
            tail = file.read()
        for line in tail.splitlines(keepends=True) if b'message="stream error"' in tail else ():
            found = b'message="stream error"' in line and re.search(rb" session\.id=(\w+)", line)
            if found and found[1] in session_ids and line.endswith(b"\n"):
                yield line


def _session_id(launch: Launch) -> str | None:
    return next((str(row["id"]) for row in main_sessions(_database(launch))), None)
