"""Start Claude Code, and fetch a conversation's session files."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from recorder.agents.agent import Invocation, Launch, Live
from recorder.agents.builtin import DUMMY_KEY, BuiltinCli
from recorder.agents.history import changed_since, read_files
from recorder.agents.package import Package
from recorder.agents.providers import provider_credentials
from recorder.agents.settings import first_setting, read_settings, setting
from recorder.model.transcript import NativeLog

_NOTEBOOK = ".claude.json"
_HISTORY = ("projects", "file-history", "plans", "paste-cache", "todos", "debug", "shell-snapshots", "session-env")
_TOOLS_FOR_ROOT = "Bash,Read,Edit,Write,NotebookEdit,WebFetch,WebSearch,Agent,Skill"
_CLOUDS = {"CLAUDE_CODE_USE_BEDROCK": "amazon-bedrock/", "CLAUDE_CODE_USE_VERTEX": "google-vertex/"}


class ClaudeCode(BuiltinCli):
    name = log_format = "claude"
    package = Package("npm", "@anthropic-ai/claude-code", "2.1.358", "claude", finishing_script="install.cjs")
    example_model = "sonnet"
    raw_terminal = True

    def __init__(self, variant_env: Mapping[str, str]) -> None:
        super().__init__(variant_env)
        self.folder = self.user_folder("CLAUDE_CONFIG_DIR", ".claude")
        self.history = self.folder.under_home(*_HISTORY)
        self.history_files = self.folder.globs("history.jsonl")
        self.own_paths = [*self.folder.under_home("."), _NOTEBOOK]
        self.logins = self.folder.under_home(".credentials.json")

    def command(self, launch: Launch) -> Invocation:
        approval = ["--dangerously-skip-permissions"]
        if os.getuid() == 0:  # it refuses that to root
            approval = ["--permission-mode=acceptEdits", f"--allowedTools={_TOOLS_FOR_ROOT}"]
        conversation = f"--{'session-id' if launch.turn == 1 else 'resume'}={launch.conversation}"
        argv = [str(launch.program), "--print", *approval, f"--model={launch.model}", conversation, *launch.args]
        return Invocation(argv, {"DISABLE_AUTOUPDATER": "1"}, launch.prompt.encode())

    def use_scripted(self, launch: Launch, url: str) -> dict[str, str]:
        return {
            "CLAUDE_CONFIG_DIR": str(launch.home / self.folder.default),
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": DUMMY_KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",  # a script waits for its sub-agent
            "CLAUDE_CODE_MAX_RETRIES": "0",
        }

    def read_log(self, launch: Launch) -> NativeLog:
        return next(map(_log, self.folder.history(launch, "projects").glob(f"*/{launch.conversation}.jsonl")), {})

    def live_conversations(self, live: Live) -> dict[str, NativeLog]:
        project = re.sub(r"[^a-zA-Z0-9]", "-", str(live.folder))[:200]  # a longer name ends in a hash
        files = changed_since(live.since, (self.folder.path / "projects").glob(f"{project}*/*.jsonl"))
        return {path.stem: _log(path) for path in files}

    def past_sessions(self) -> dict[Path, list[str]]:
        return {self.folder.path / "projects": ["*/*.jsonl", "*/*/subagents/**/agent-*.jsonl"]}

    def settings_files(self) -> list[Path]:
        return [self.folder.path / "settings.json"]

    def credential_files(self) -> list[Path]:
        # Its notebook, which changes too often to count as settings, holds a console key and those of MCP servers.
        return [*super().credential_files(), Path.home() / _NOTEBOOK, self.folder.path / _NOTEBOOK]

    def instruction_files(self) -> list[Path]:
        return [self.folder.path / name for name in ("CLAUDE.md", "agents", "rules", "skills", "output-styles")]

    def configured_model(self, workspace: Path | None) -> str | None:
        names = ("settings.local.json", "settings.json")
        files = [*(workspace / ".claude" / name for name in names if workspace), *self.settings_files()]
        return self._set_to("ANTHROPIC_MODEL") or first_setting(files, "model")

    def own_credentials(self, model: str | None) -> set[str]:
        providers = ["anthropic/", *(provider for switch, provider in _CLOUDS.items() if self._set_to(switch))]
        own = {"CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_CUSTOM_HEADERS", "ANTHROPIC_FOUNDRY_API_KEY"}
        return own.union(*map(provider_credentials, providers))

    def _set_to(self, variable: str) -> str:
        return setting(read_settings(self.settings_files()[0]), "env", variable) or self.variable(variable)

    def limitations(self) -> list[str]:
        if os.getuid() == 0:
            return ["As root, Claude Code may use only its own tools and those that your settings allow."]
        return []


def _log(main: Path) -> NativeLog:
    return read_files([main, *sorted(main.with_suffix("").glob("subagents/**/*.jsonl"))])
