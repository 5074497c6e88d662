"""The built-in CLIs by name. It imports nothing, so that recording any other command starts quickly."""

import os
from collections.abc import Sequence

CLIS = {
    "opencode": "opencode.launcher:Opencode",
    "codex": "codex.launcher:Codex",
    "claude": "claude.launcher:ClaudeCode",
    "gemini": "gemini.launcher:GeminiCli",
    "cline": "cline.launcher:Cline",
    "aider": "aider.launcher:Aider",
    "pi": "pi.launcher:Pi",
}
_PACKAGES = {
    "opencode-ai": "opencode",
    "claude-code": "claude",
    "gemini-cli": "gemini",
    "aider-chat": "aider",
    "pi-coding-agent": "pi",
}
_STARTERS = ("env", "npx", "bunx", "pnpx", "uvx", "nice")


def cli_started_by(argv: Sequence[str]) -> str | None:
    """The built-in CLI that a command line starts, directly or as in `npx opencode-ai@latest`."""
    name = _program_name(argv[own_arguments_start(argv) - 1]) if argv else ""
    name = _PACKAGES.get(name, name)
    return name if name in CLIS else None


def own_arguments_start(argv: Sequence[str]) -> int:
    """The index after the word that names the program."""
    for n, word in enumerate(argv, 1):
        if not (_program_name(word) in _STARTERS or word.startswith("-") or "=" in word):
            return n
    return 1


def _program_name(word: str) -> str:
    return os.path.basename(word).partition("@")[0]
