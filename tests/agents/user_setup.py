"""Each CLI set up as a user would have it, with our server as their provider: a model, a key and some history."""

import json
from typing import NamedTuple

from tests.support import write_files

KEY = "users-own-0123456789abcdef"


class Setup(NamedTuple):
    model: str
    files: dict  # by their paths under HOME
    key_file: str
    moved_by: dict  # the variables that move its folders, and what they replace
    history: str | None = None  # a file of a past session


def _opencode(url):
    provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": f"{url}/v1"}, "models": {"m1": {}}}
    login = ".local/share/opencode/auth.json"
    files = {
        ".config/opencode/opencode.jsonc": "// mine\n" + json.dumps({"model": "own/m1", "provider": {"own": provider}}),
        ".opencode/bin/placeholder": "",  # where its install script puts it; it writes to that folder as it starts
        login: {"own": {"type": "api", "key": KEY}},
    }
    moved_by = {"XDG_CONFIG_HOME": ".config", "XDG_DATA_HOME": ".local/share"}
    return Setup("own/m1", files, login, moved_by, ".local/share/opencode/storage/old.json")


def _codex(url):
    config = f"""
        model = "gpt-5.5"
        model_provider = "own"
        check_for_update_on_startup = false
        model_providers.own = {{ name = "own", base_url = "{url}/v1", requires_openai_auth = true }}
    """
    files = {".codex/config.toml": config, ".codex/auth.json": {"auth_mode": "apikey", "OPENAI_API_KEY": KEY}}
    return Setup("gpt-5.5", files, ".codex/auth.json", {"CODEX_HOME": ".codex"}, ".codex/history.jsonl")


def _claude(url):
    settings = {"model": "claude-sonnet-4-6", "env": {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_AUTH_TOKEN": KEY}}
    name = ".claude/settings.json"
    return Setup(settings["model"], {name: settings}, name, {"CLAUDE_CONFIG_DIR": ".claude"}, ".claude/projects/a/b")


def _gemini(url):
    settings = {"model": {"name": "gemini-2.5-pro"}, "security": {"auth": {"selectedType": "gemini-api-key"}}}
    files = {".gemini/settings.json": settings, ".gemini/.env": f"GEMINI_API_KEY={KEY}\n"}
    return Setup("gemini-2.5-pro", files, ".gemini/.env", {"GEMINI_CLI_HOME": "."}, ".gemini/tmp/a/chats/old.jsonl")


def _cline(url):
    provider, name = "openai-compatible", ".cline/data/settings/providers.json"
    settings = {"provider": provider, "apiKey": KEY, "model": "m1", "baseUrl": f"{url}/v1"}
    entry = {"settings": settings, "updatedAt": "2025-01-01T00:00:00.000Z", "tokenSource": "manual"}
    saved = {"version": 1, "lastUsedProvider": provider, "providers": {provider: entry}}
    return Setup(f"{provider}/m1", {name: saved}, name, {"CLINE_DIR": ".cline"}, ".cline/data/sessions/old/old.json")


def _aider(url):
    config = f"model: openai/gpt-4o\nopenai-api-base: {url}/v1\nopenai-api-key: {KEY}\nmap-tokens: 0\n"
    return Setup("openai/gpt-4o", {".aider.conf.yml": config}, ".aider.conf.yml", {})


def _pi(url):
    provider = {"baseUrl": f"{url}/v1", "api": "openai-completions", "apiKey": KEY, "models": [{"id": "m1"}]}
    name = ".pi/agent/models.json"
    files = {
        name: {"providers": {"own": provider}},
        ".pi/agent/settings.json": {"defaultProvider": "own", "defaultModel": "m1"},
    }
    return Setup("own/m1", files, name, {"PI_CODING_AGENT_DIR": ".pi/agent"}, ".pi/agent/sessions/a/old.jsonl")


_SETUPS = {
    "opencode": _opencode,
    "codex": _codex,
    "claude": _claude,
    "gemini": _gemini,
    "cline": _cline,
    "aider": _aider,
    "pi": _pi,
}
# Only so that a test with no network does not wait for it.
_OFFLINE = ("OPENCODE_DISABLE_MODELS_FETCH", "OPENCODE_DISABLE_DEFAULT_PLUGINS", "OPENCODE_PURE", "PI_OFFLINE",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC")  # fmt: skip


def setup_of(cli, url=""):
    return _SETUPS[cli](url)


def set_up(cli, url, root, monkeypatch, moved=False):
    """Write the CLI's files under `root`, which is HOME unless they are `moved`."""
    setup = setup_of(cli, url)
    write_files(root, {name: text if isinstance(text, str) else json.dumps(text) for name, text in setup.files.items()})
    for variable, folder in setup.moved_by.items() if moved else ():
        monkeypatch.setenv(variable, str(root / folder))
    for variable in _OFFLINE:
        monkeypatch.setenv(variable, "1")
    monkeypatch.setenv("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", url)
    return setup
