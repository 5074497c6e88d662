"""Start Cline, and fetch its session files."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path

from recorder.agents.agent import Invocation, Launch, Live
from recorder.agents.builtin import DUMMY_KEY, BuiltinCli, UserFolder
from recorder.agents.history import changed_since, header_of, is_within, read_files
from recorder.agents.package import Package
from recorder.agents.parsing.json_text import json_lines, load_json
from recorder.agents.parsing.values import record, string
from recorder.agents.settings import read_settings, setting, write_json
from recorder.model.transcript import NativeLog

_COMPATIBLE = "openai-compatible"
_DIAGNOSTICS = "cline.log"
_PROVIDERS = "settings/providers.json"


class Cline(BuiltinCli):
    name = log_format = "cline"
    package = Package("npm", "cline", "3.0.76", "cline")
    example_model = "anthropic/claude-sonnet-4-6"
    needs_provider = True
    follow_ups = False

    def __init__(self, variant_env: Mapping[str, str]) -> None:
        super().__init__(variant_env)
        self.folder = self.user_folder("CLINE_DIR", ".cline")
        self.data = UserFolder(
            ".cline/data", Path(self.variable("CLINE_DATA_DIR") or self.folder.path / "data").absolute()
        )
        self.history = self.data.under_home("sessions", "tasks", "db", "teams", "logs")
        self.history_files = self.data.globs("state/taskHistory.json")
        self.own_paths = [*self.folder.under_home("."), *self.data.under_home(".")]
        self.logins = self.data.under_home(_PROVIDERS)

    def command(self, launch: Launch) -> Invocation:
        provider, model = (_COMPATIBLE, launch.model) if launch.scripted else (launch.model or "").split("/", 1)
        # In its default mode, a run goes on until the model calls a tool that ends it; in this one an answer does.
        argv = [str(launch.program), "--act", "--auto-approve=true", f"--provider={provider}", f"--model={model}"]
        env = {
            "CLINE_NO_AUTO_UPDATE": "1",
            "CLINE_SESSION_BACKEND_MODE": "local",  # or the work may go to a daemon outside the sandbox
            "CLINE_SESSION_DATA_DIR": str(launch.state / "sessions"),
            "CLINE_DB_DATA_DIR": str(launch.state / "db"),
            "CLINE_LOG_ENABLED": "1",
            "CLINE_LOG_PATH": str(launch.state / _DIAGNOSTICS),
        }
        return Invocation([*argv, *launch.args], env, launch.prompt.encode())

    def use_scripted(self, launch: Launch, url: str) -> dict[str, str]:
        settings = {"provider": _COMPATIBLE, "apiKey": DUMMY_KEY, "model": launch.model, "baseUrl": f"{url}/v1"}
        entry = {"settings": settings, "updatedAt": "2025-01-01T00:00:00.000Z", "tokenSource": "manual"}
        folder = launch.home / self.folder.default
        write_json(folder / "data" / _PROVIDERS, {"version": 1, "providers": {_COMPATIBLE: entry}})
        return {"CLINE_DIR": str(folder), "CLINE_TELEMETRY_DISABLED": "1"}

    def read_log(self, launch: Launch) -> NativeLog:
        log = read_files(sorted((launch.state / "sessions").glob("*/*.json")))
        for name, diagnostics in read_files([launch.state / _DIAGNOSTICS]).items():
            if errors := "".join(_provider_errors(diagnostics)):
                log[name] = errors.encode()
        return log

    def live_conversations(self, live: Live) -> dict[str, NativeLog]:
        folders = {path.parent for path in changed_since(live.since, self.data.path.glob("sessions/*/*.messages.json"))}
        return {
            folder.name: read_files(sorted(folder.glob("*.json")))
            for folder in folders
            if is_within(header_of(folder / f"{folder.name}.json").get("cwd"), live.folder)
        }

    def login_to_keep(self, before: bytes, after: bytes) -> bytes:
        """Cline also saves each run's model in this file, as the user's default."""
        kept, saved = record(load_json(before)), record(record(load_json(after)).get("providers"))
        for name, provider in record(kept.get("providers")).items():
            if auth := record(record(saved.get(name)).get("settings")).get("auth"):
                record(record(provider).get("settings"))["auth"] = auth
        return before if kept == record(load_json(before)) else json.dumps(kept, indent=2).encode()

    def past_sessions(self) -> dict[Path, list[str]]:
        return {self.data.path: ["sessions/*/*.json", "tasks/*/ui_messages.json"]}

    def settings_files(self) -> list[Path]:
        names = ("global-settings.json", "cline_mcp_settings.json")
        return [self.data.path / _PROVIDERS, *(self.data.path / "settings" / name for name in names)]

    def credential_files(self) -> list[Path]:
        return [*super().credential_files(), self.data.path / "secrets.json"]  # as its editor extension keeps them

    def instruction_files(self) -> list[Path]:
        own = (self.folder.path / name for name in ("rules", "skills", "agents", "hooks"))
        return [*own, Path.home() / "Documents/Cline/Rules"]

    def configured_model(self, workspace: Path | None) -> str | None:
        saved = read_settings(self.data.path / _PROVIDERS)
        provider = setting(saved, "lastUsedProvider") or ""
        model = setting(saved, "providers", provider, "settings", "model")
        return model and f"{provider}/{model}"

    def own_credentials(self, model: str | None) -> set[str]:
        return super().own_credentials(model) | {"CLINE_API_KEY"}

    def limitations(self) -> list[str]:
        return ["Cline cannot continue a conversation, so it takes no follow-up prompts and no corrections."]


def _provider_errors(diagnostics: bytes) -> Iterator[str]:
    """The session files do not say why a request failed. These lines do; their copy of the traffic is left out."""
    for entry in json_lines(diagnostics, []):
        if string(entry.get("msg")).endswith("provider error"):
            error = record(entry.get("err"))
            kept = {key: error.get(key) for key in ("message", "statusCode")}
            yield json.dumps({"time": entry.get("time"), "msg": entry["msg"], "err": kept}) + "\n"
