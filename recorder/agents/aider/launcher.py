"""Start Aider, with its chat history and its usage events in the session's own folder."""

import glob
from pathlib import Path

from recorder.agents.agent import Invocation, Launch, Live
from recorder.agents.attachments import attached_files
from recorder.agents.builtin import DUMMY_KEY, BuiltinCli
from recorder.agents.history import read_files
from recorder.agents.package import Package
from recorder.agents.settings import first_setting, write_json
from recorder.model.script import SCRIPTED_PRICE
from recorder.model.transcript import NativeLog

_CONFIG = ".aider.conf.yml"
_CHAT = ".aider.chat.history.md"
_ALWAYS = (
    "--yes-always",
    "--no-stream",  # when it streams, its token counts are guesses
    "--no-pretty",
    "--no-fancy-input",
    "--no-auto-commits",
    "--no-dirty-commits",
    "--no-gitignore",
    "--no-check-update",
    "--no-show-release-notes",
    "--no-show-model-warnings",
    "--no-analytics",  # --yes-always would agree to them in the user's name
    "--no-detect-urls",  # and to installing a browser
)
_SCRIPTED = ("--edit-format=diff", "--map-tokens=0", "--no-auto-lint")


class Aider(BuiltinCli):
    name = log_format = "aider"
    package = Package("pypi", "aider-chat", "0.86.2", "aider")
    example_model = "anthropic/claude-sonnet-4-6"
    housekeeping = (".aider.tags.cache.v*/", _CHAT, ".aider.input.history")
    own_paths = (".aider",)
    live_log_is_own = True

    def command(self, launch: Launch) -> Invocation:
        prompt = launch.state / "prompt.txt"
        prompt.write_text(launch.prompt, encoding="utf-8")
        argv = [
            str(launch.program),
            f"--model=openai/{launch.model}" if launch.scripted else f"--model={launch.model}",
            *_ALWAYS,
            *(_SCRIPTED if launch.scripted else ()),
            "--restore-chat-history" if launch.turn > 1 else "--no-restore-chat-history",
            f"--message-file={prompt}",
            f"--chat-history-file={launch.state / 'chat.md'}",
            f"--input-history-file={launch.state / 'input.txt'}",
            f"--analytics-log={launch.state / 'events.jsonl'}",
            *(f"--file={name}" for name in _files_in_chat(launch)),
        ]
        if not (launch.workspace / ".git").exists():  # or it makes a repository
            argv.append("--no-git")
        return Invocation([*argv, *launch.args], {"BROWSER": "true"})

    def use_scripted(self, launch: Launch, url: str) -> dict[str, str]:
        facts = {
            "litellm_provider": "openai",
            "mode": "chat",
            "max_input_tokens": 1_000_000,
            "input_cost_per_token": SCRIPTED_PRICE["input"] / 1e6,
            "input_cost_per_token_cache_hit": SCRIPTED_PRICE["cache_read"] / 1e6,
            "output_cost_per_token": SCRIPTED_PRICE["output"] / 1e6,
        }
        # The second is its copy of a price list, which it downloads unless that is fresh.
        for name in (".aider.model.metadata.json", ".aider/caches/model_prices_and_context_window.json"):
            write_json(launch.home / name, {f"openai/{launch.model}": facts})
        return {"OPENAI_API_BASE": f"{url}/v1", "OPENAI_API_KEY": DUMMY_KEY, "LITELLM_LOCAL_MODEL_COST_MAP": "True"}

    def read_log(self, launch: Launch) -> NativeLog:
        return read_files([launch.state / "chat.md", launch.state / "events.jsonl"])

    def begin_live(self, live: Live) -> dict[str, str]:
        """A project has one chat history, of which this session's part is what gets appended."""
        chat = self._chat_file(live.folder)
        (live.state / "offset").write_text(str(chat.stat().st_size if chat.is_file() else 0))
        return {"AIDER_ANALYTICS_LOG": str(live.state / "events.jsonl")}  # a local file, with times and exact tokens

    def live_conversations(self, live: Live) -> dict[str, NativeLog]:
        if not (chat := self._chat_file(live.folder)).is_file():
            return {}
        with chat.open("rb") as file:
            file.seek(int((live.state / "offset").read_text()))
            return {"chat": {"chat.md": file.read(), **read_files([live.state / "events.jsonl"])}}

    def past_sessions(self) -> dict[Path, list[str]]:
        chat = self._chat_file(Path.cwd())
        return {chat.parent: [glob.escape(chat.name)]}

    def _chat_file(self, folder: Path) -> Path:
        root = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)
        named = self.variable("AIDER_CHAT_HISTORY_FILE")
        return folder / named if named else root / _CHAT

    def credential_files(self) -> list[Path]:
        return [*super().credential_files(), Path.home() / ".env", Path.home() / ".aider" / "oauth-keys.env"]

    def settings_files(self) -> list[Path]:
        return [Path.home() / _CONFIG]

    def instruction_files(self) -> list[Path]:
        return [Path.home() / ".aider.model.settings.yml"]

    def configured_model(self, workspace: Path | None) -> str | None:
        project = [workspace / _CONFIG] if workspace else []
        return self.variable("AIDER_MODEL") or first_setting([*project, *self.settings_files()], "model")

    def own_credentials(self, model: str | None) -> set[str]:
        own = super().own_credentials(model)
        return own | {f"AIDER_{name}" for name in own} | {"AIDER_API_KEY"}

    def limitations(self) -> list[str]:
        return ["Aider has no tools: it sees attached files, edits them, and runs no command that the model suggests."]


def _files_in_chat(launch: Launch) -> list[str]:
    """Those of all turns so far: Aider restores a conversation's words, but not its files."""
    mentions = launch.state / "attached.txt"
    with mentions.open("a+", encoding="utf-8") as file:
        file.writelines(f"@{name}\n" for name in attached_files(launch.prompt, launch.workspace))
        file.seek(0)
        return attached_files(file.read(), launch.workspace)
