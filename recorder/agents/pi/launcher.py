"""Start pi, with its session file in the session's own folder."""

from collections.abc import Mapping
from pathlib import Path

from recorder.agents.agent import Invocation, Launch, Live
from recorder.agents.attachments import attached_files
from recorder.agents.builtin import DUMMY_KEY, SCRIPTED_PROVIDER, BuiltinCli, script_name
from recorder.agents.history import changed_since, header_of, is_within, read_files
from recorder.agents.package import Package
from recorder.agents.settings import first_setting, write_json
from recorder.model.script import SCRIPTED_PRICE
from recorder.model.transcript import NativeLog

_PRICE_KEYS = {"input": "input", "output": "output", "cacheRead": "cache_read", "cacheWrite": "cache_write"}


class Pi(BuiltinCli):
    name = log_format = "pi"
    package = Package("npm", "@mariozechner/pi-coding-agent", "0.73.1", "pi")
    example_model = "anthropic/claude-sonnet-4-6"
    raw_terminal = True

    def __init__(self, variant_env: Mapping[str, str]) -> None:
        super().__init__(variant_env)
        self.folder = self.user_folder("PI_CODING_AGENT_DIR", ".pi/agent")
        self.history = self.folder.under_home("sessions")
        self.own_paths = self.folder.under_home(".")
        self.logins = self.folder.under_home("auth.json")

    def command(self, launch: Launch) -> Invocation:
        files = [f"@{launch.cwd / name}" for name in attached_files(launch.prompt, launch.workspace)]
        argv = [str(launch.program), "--model", launch.model or "", "--session", str(_session_file(launch))]
        argv += [*launch.args, *files, "--print"]
        return Invocation(argv, {"PI_SKIP_VERSION_CHECK": "1"}, launch.prompt.encode())

    def use_scripted(self, launch: Launch, url: str) -> dict[str, str]:
        cost = {key: SCRIPTED_PRICE[kind] for key, kind in _PRICE_KEYS.items()}
        model = {"id": script_name(launch), "contextWindow": 1_000_000, "cost": cost}
        provider = {"baseUrl": f"{url}/v1", "api": "openai-completions", "apiKey": DUMMY_KEY, "models": [model]}
        folder = launch.home / self.folder.default
        write_json(folder / "models.json", {"providers": {SCRIPTED_PROVIDER: provider}})
        write_json(folder / "settings.json", {"retry": {"enabled": False}})
        return {"PI_CODING_AGENT_DIR": str(folder), "PI_OFFLINE": "1", "PI_TELEMETRY": "0"}

    def read_log(self, launch: Launch) -> NativeLog:
        return read_files([_session_file(launch)])

    def live_conversations(self, live: Live) -> dict[str, NativeLog]:
        folders = self._moved_sessions(live.folder) or self.folder.path.glob("sessions/*")
        files = changed_since(live.since, (path for folder in folders for path in folder.glob("*.jsonl")))
        own = [path for path in files if is_within(header_of(path).get("cwd"), live.folder)]
        return {path.stem.rpartition("_")[2]: read_files([path]) for path in own}  # named TIME_ID

    def past_sessions(self) -> dict[Path, list[str]]:
        folders = [self.folder.path / "sessions", *self._moved_sessions(Path.cwd())]
        return {folder: ["**/*.jsonl"] for folder in folders}

    def _moved_sessions(self, workspace: Path) -> list[Path]:
        moved = self.variable("PI_CODING_AGENT_SESSION_DIR") or first_setting(
            self._settings_for(workspace), "sessionDir"
        )
        return [workspace / Path(moved).expanduser()] if moved else []

    def settings_files(self) -> list[Path]:
        return [self.folder.path / "settings.json", self.folder.path / "models.json"]

    def instruction_files(self) -> list[Path]:
        names = ("AGENTS.md", "CLAUDE.md", "SYSTEM.md", "APPEND_SYSTEM.md", "extensions", "skills")
        return [*(self.folder.path / name for name in names), Path.home() / ".agents/skills"]

    def configured_model(self, workspace: Path | None) -> str | None:
        files = self._settings_for(workspace)
        provider, model = first_setting(files, "defaultProvider"), first_setting(files, "defaultModel")
        return f"{provider}/{model}" if provider and model else model

    def _settings_for(self, workspace: Path | None) -> list[Path]:
        return [*([workspace / ".pi" / "settings.json"] if workspace else []), self.settings_files()[0]]


def _session_file(launch: Launch) -> Path:
    return launch.state / "session.jsonl"
