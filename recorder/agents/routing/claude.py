"""Claude Code sends a key or a subscription's token alike to ANTHROPIC_BASE_URL."""

from pathlib import Path

from recorder.agents.routing.route import NO_KEY, Redirect, Server, Setup, Unroutable
from recorder.agents.settings import first_setting, write_json

_BASE_URL = "ANTHROPIC_BASE_URL"
_CLOUDS = {f"CLAUDE_CODE_USE_{cloud.upper()}": cloud for cloud in ("Bedrock", "Vertex", "Foundry")}
_MANAGED = [
    Path(folder, "managed-settings.json") for folder in ("/etc/claude-code", "/Library/Application Support/ClaudeCode")
]


def upstream(setup: Setup) -> str:
    if setup.options("--settings", "--setting-sources"):
        raise Unroutable("its own --settings would clash with those that redirect it")
    if first_setting(_MANAGED, "env", _BASE_URL):
        raise Unroutable(f"managed settings fix {_BASE_URL}")
    for switch, cloud in _CLOUDS.items():
        if _set_to(setup, switch).lower() not in ("", "0", "false"):
            raise Unroutable(f"it reaches its model through {cloud}")
    return _set_to(setup, _BASE_URL) or "https://api.anthropic.com"


def redirect(setup: Setup, server: Server) -> Redirect:
    env = {_BASE_URL: server.url}
    if server.playing:
        env |= dict.fromkeys(_CLOUDS, "") | {"ANTHROPIC_AUTH_TOKEN": NO_KEY, "ANTHROPIC_API_KEY": ""}
        env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
    # The variables in its settings files beat those that it inherits.
    write_json(settings := server.folder / "redirect.json", {"env": env})
    return Redirect(env, [f"--settings={settings}"])


def _set_to(setup: Setup, variable: str) -> str:
    names = ("settings.local.json", "settings.json")
    project = [setup.workspace / ".claude" / name for name in names] if setup.workspace else []
    files = [*_MANAGED, *project, *setup.cli.settings_files()]
    return first_setting(files, "env", variable) or setup.cli.variable(variable)
