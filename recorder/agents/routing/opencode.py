"""Opencode merges OPENCODE_CONFIG_CONTENT over all its other configuration, so the provider's address is changed there."""

import json
from typing import Any

from recorder.agents.opencode.launcher import Opencode
from recorder.agents.parsing.values import record
from recorder.agents.routing.route import NO_KEY, Redirect, Server, Setup, Unroutable
from recorder.agents.settings import parse_settings, read_settings, setting

_INLINE = "OPENCODE_CONFIG_CONTENT"
_LIBRARIES = {"chat": "openai-compatible", "responses": "openai", "messages": "anthropic", "gemini": "google"}
# Its catalogue has no address for a provider whose library knows it, and is not on disk before its first download.
_ADDRESSES = {
    "anthropic": "https://api.anthropic.com/v1",
    "openai": "https://api.openai.com/v1",
    "google": "https://generativelanguage.googleapis.com/v1beta",
    "openrouter": "https://openrouter.ai/api/v1",
    "deepseek": "https://api.deepseek.com",
    "groq": "https://api.groq.com/openai/v1",
    "mistral": "https://api.mistral.ai/v1",
    "xai": "https://api.x.ai/v1",
}
_VARIABLES = {"anthropic": "ANTHROPIC_BASE_URL", "openai": "OPENAI_BASE_URL"}


def upstream(setup: Setup) -> str:
    cli = setup.cli
    assert isinstance(cli, Opencode)
    provider, _, model = (setup.model or "").partition("/")
    if not model:
        raise Unroutable("no model is set, so its provider is unknown (name one with --model provider/name)")
    logins = _inline(setup, "OPENCODE_AUTH_CONTENT") or read_settings(cli.data / "auth.json")
    if setting(logins, provider, "type") == "oauth":
        raise Unroutable(f"with a subscription login for {provider}, Opencode chooses the address itself")
    own = [record(settings.get("provider")) for settings in _configuration(setup)]
    if url := next(filter(None, (setting(each, provider, "options", "baseURL") for each in own)), None):
        return cli.with_variables(url)
    for providers in [*own, cli.catalogue()]:
        if url := setting(providers, provider, "models", model, "provider", "api") or setting(
            providers, provider, "api"
        ):
            return url
    if url := cli.variable(_VARIABLES.get(provider, "")) or _ADDRESSES.get(provider):
        return url
    raise Unroutable(f"the address of {provider} is unknown (set provider.{provider}.options.baseURL in opencode.json)")


def redirect(setup: Setup, server: Server) -> Redirect:
    name, _, model = (setup.model or "").partition("/")
    config = _inline(setup, _INLINE)
    provider = _table(_table(config, "provider"), name)
    _table(provider, "options")["baseURL"] = server.url
    if not server.playing:
        return Redirect({_INLINE: json.dumps(config)})
    config["enabled_providers"] = [name]
    provider["npm"], provider["options"]["apiKey"] = f"@ai-sdk/{_LIBRARIES[server.playing]}", NO_KEY
    _table(_table(provider, "models"), model)
    switches = {
        f"OPENCODE_DISABLE_{what}": "1" for what in ("MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "SHARE")
    }
    return Redirect({_INLINE: json.dumps(config), "OPENCODE_AUTH_CONTENT": "{}", **switches})


def _inline(setup: Setup, variable: str) -> dict[str, Any]:
    return parse_settings(setup.cli.variable(variable), ".json", variable)


def _configuration(setup: Setup) -> list[dict[str, Any]]:
    """Most binding first. It looks for a project's from the folder up to the root of the repository."""
    folders = []
    for folder in [setup.workspace, *setup.workspace.parents] if setup.workspace else []:
        folders += [folder / ".opencode", folder]
        if (folder / ".git").exists():
            break
    project = [folder / name for folder in folders for name in ("opencode.jsonc", "opencode.json")]
    return [_inline(setup, _INLINE), *map(read_settings, [*project, *setup.cli.settings_files()])]


def _table(holder: dict[str, Any], key: str) -> dict[str, Any]:
    table = holder[key] = record(holder.get(key))
    return table
