"""Start Gemini CLI, and fetch a conversation's session files."""

import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path

from recorder.agents.agent import Invocation, Launch, Live
from recorder.agents.builtin import DUMMY_KEY, BuiltinCli, started_at
from recorder.agents.history import changed_since, header_of, read_files
from recorder.agents.package import Package
from recorder.agents.parsing.json_text import json_document
from recorder.agents.parsing.values import record, string
from recorder.agents.settings import first_setting, write_json
from recorder.model.transcript import NativeLog

_SCRIPTED_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False, "maxAttempts": 1},
}


class GeminiCli(BuiltinCli):
    name = log_format = "gemini"
    package = Package("npm", "@google/gemini-cli", "0.72.0", "gemini")
    example_model = "gemini-2.5-pro"
    raw_terminal = True

    def __init__(self, variant_env: Mapping[str, str]) -> None:
        super().__init__(variant_env)
        self.home = self.user_folder("GEMINI_CLI_HOME", ".")
        self.history = self.home.under_home(".gemini/tmp", ".gemini/history")
        self.own_paths = self.home.under_home(".gemini")
        self.logins = self.home.under_home(".gemini/oauth_creds.json", ".gemini/mcp-oauth-tokens.json")

    def command(self, launch: Launch) -> Invocation:
        conversation = f"--{'session-id' if launch.turn == 1 else 'resume'}={launch.conversation}"
        argv = [str(launch.program), "--approval-mode=yolo", "--skip-trust", f"--model={launch.model}", conversation]
        # The session file does not say why a request failed. A report in TMPDIR does, so that must outlast the sandbox.
        _reports(launch).mkdir(exist_ok=True)
        return Invocation(["env", f"TMPDIR={_reports(launch)}", *argv, *launch.args], stdin=launch.prompt.encode())

    def use_scripted(self, launch: Launch, url: str) -> dict[str, str]:
        write_json(launch.home / ".gemini" / "settings.json", _SCRIPTED_SETTINGS)
        return {
            "GEMINI_CLI_HOME": str(launch.home),
            "GOOGLE_GEMINI_BASE_URL": url,
            "GEMINI_API_KEY": DUMMY_KEY,
            "GEMINI_CLI_NO_RELAUNCH": "true",  # it would start itself again with a larger heap
        }

    def read_log(self, launch: Launch) -> NativeLog:
        projects = self.home.history(launch, ".gemini/tmp")
        files = changed_since(started_at(launch), projects.glob(f"*/chats/session-*-{launch.conversation[:8]}.json*"))
        log = _conversations(files).get(launch.conversation, {})
        for name, report in read_files(sorted(_reports(launch).glob("gemini-client-error-Turn.*.json"))).items():
            # The rest of a report is a stack trace and a copy of the conversation.
            error = record(record(json_document(report, [])).get("error"))
            log[name] = json.dumps({"error": {"message": error.get("message")}}).encode()
        return log

    def live_conversations(self, live: Live) -> dict[str, NativeLog]:
        project = hashlib.sha256(bytes(live.folder)).hexdigest()
        files = changed_since(live.since, self.home.path.glob(".gemini/tmp/*/chats/session-*.json*"))
        return _conversations([path for path in files if header_of(path).get("projectHash") == project])

    def credential_files(self) -> list[Path]:
        return [*super().credential_files(), self.home.path / ".gemini" / ".env", self.home.path / ".env"]

    def past_sessions(self) -> dict[Path, list[str]]:
        return {self.home.path / ".gemini/tmp": ["*/chats/**/*.json", "*/chats/**/*.jsonl"]}

    def settings_files(self) -> list[Path]:
        return [self.home.path / ".gemini" / "settings.json"]

    def instruction_files(self) -> list[Path]:
        return [self.home.path / ".gemini" / name for name in ("GEMINI.md", "agents", "policies", "skills")]

    def configured_model(self, workspace: Path | None) -> str | None:
        project = [workspace / ".gemini" / "settings.json"] if workspace else []
        return self.variable("GEMINI_MODEL") or first_setting([*project, *self.settings_files()], "model", "name")

    def own_credentials(self, model: str | None) -> set[str]:
        return {"GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_ACCESS_TOKEN"}


def _conversations(main_files: list[Path]) -> dict[str, NativeLog]:
    conversations: dict[str, NativeLog] = {}
    for main in main_files:
        if re.fullmatch(r"[\w-]+", session_id := string(header_of(main).get("sessionId"))):
            subagents = sorted(main.with_name(session_id).glob("*.json*"))
            conversations.setdefault(session_id, {}).update(read_files([main, *subagents]))
    return conversations


def _reports(launch: Launch) -> Path:
    return launch.state / "tmp"
