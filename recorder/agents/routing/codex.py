"""Codex takes any setting on its command line, so its provider's address is changed there."""

import json
import re
from typing import Any

from recorder.agents.parsing.values import record
from recorder.agents.routing.route import NO_KEY, Redirect, Server, Setup, Unroutable
from recorder.agents.settings import read_settings, setting

_BUILT_IN = "openai"
_RETRIES = ("request_max_retries", "stream_max_retries")


def upstream(setup: Setup) -> str:
    if setup.options("--oss", "--profile", "-p") or _set_to(setup, "profile"):
        raise Unroutable("a profile or --oss chooses its provider")
    provider = _provider(setup)
    if provider == _BUILT_IN:
        return _set_to(setup, "openai_base_url") or _default_url(setup)
    url = _set_to(setup, "model_providers", provider, "base_url")
    if not (url and re.fullmatch(r"[\w-]+", provider)):
        raise Unroutable(f"config.toml gives no base_url for its provider {provider}")
    return url


def redirect(setup: Setup, server: Server) -> Redirect:
    provider = _provider(setup)
    if not server.playing:
        key = "openai_base_url" if provider == _BUILT_IN else f"model_providers.{provider}.base_url"
        return Redirect(args=_overrides({key: server.url}))
    own = record(record(read_settings(setup.cli.settings_files()[0]).get("model_providers")).get(provider))
    # Codex goes by the name to tell what a provider can do, such as summarising a long conversation.
    played = {"name": own.get("name", "OpenAI"), "base_url": server.url, "env_key": "TAPE_KEY"}
    played |= {key: own[key] for key in _RETRIES if key in own}
    settings = {"model_provider": "tape", **{f"model_providers.tape.{key}": value for key, value in played.items()}}
    return Redirect({"TAPE_KEY": NO_KEY}, _overrides(settings))


def _overrides(settings: dict[str, Any]) -> list[str]:
    return [word for key, value in settings.items() for word in ("-c", f"{key}={json.dumps(value)}")]


def _provider(setup: Setup) -> str:
    return _set_to(setup, "model_provider") or _BUILT_IN


def _set_to(setup: Setup, *keys: str) -> str | None:
    given = dict(option.partition("=")[::2] for option in setup.options("-c", "--config"))
    if value := given.get(".".join(keys)):
        return value.strip("\"'")
    return setting(read_settings(setup.cli.settings_files()[0]), *keys)


def _default_url(setup: Setup) -> str:
    """It depends on the kind of login, and a token sent to the other address would only be refused."""
    login = read_settings(setup.cli.settings_files()[0].with_name("auth.json"))
    if setup.cli.variable("CODEX_API_KEY") or (login.get("OPENAI_API_KEY") and login.get("auth_mode") != "chatgpt"):
        return "https://api.openai.com/v1"
    if login.get("tokens") or setup.cli.variable("CODEX_ACCESS_TOKEN"):
        return "https://chatgpt.com/backend-api/codex"
    raise Unroutable("its login is in neither auth.json nor CODEX_API_KEY, so its provider's address is unknown")
