"""Where each CLI keeps its past sessions."""

import os
from pathlib import Path

from recorder.model.errors import RecorderError, UsageError

# The variable that moves the CLI's folder, that folder under HOME, and the sessions within it.
_PLACES = {
    "opencode": ("XDG_DATA_HOME", ".local/share", ["opencode/opencode*.db", "opencode/storage/session/*/../.."]),
    "codex": ("CODEX_HOME", ".codex", ["sessions/**/rollout-*.jsonl", "archived_sessions/rollout-*.jsonl"]),
    "claude": ("CLAUDE_CONFIG_DIR", ".claude", ["projects/*/*.jsonl", "projects/*/*/subagents/**/agent-*.jsonl"]),
    "gemini": ("GEMINI_CLI_HOME", ".", [".gemini/tmp/*/chats/**/*.json", ".gemini/tmp/*/chats/**/*.jsonl"]),
    "cline": ("CLINE_DIR", ".cline", ["data/sessions/*/*.json", "data/tasks/*/ui_messages.json"]),
    "pi": ("PI_CODING_AGENT_DIR", ".pi/agent", ["sessions/**/*.jsonl"]),
}
AGENTS = (*_PLACES, "aider")


def history_paths(agent: str) -> list[Path]:
    if agent not in AGENTS:
        raise UsageError(
            f"The history of {agent!r} cannot be found by name. Give its path, or one of: {', '.join(AGENTS)}."
        )
    if agent == "aider":  # it keeps a history in each project, at the top of the repository
        folder = next((each for each in (Path.cwd(), *Path.cwd().parents) if (each / ".git").exists()), Path.cwd())
        patterns = [".aider.chat.history.md"]
    else:
        variable, default, patterns = _PLACES[agent]
        folder = Path(os.environ.get(variable) or Path.home() / default).expanduser()
    paths = sorted({path.resolve() for pattern in patterns for path in folder.glob(pattern)})
    if not paths:
        raise RecorderError(f"There is no history of {agent} under {folder}. Give the path of its session files.")
    return paths
