"""In pi, an extension can change a provider's address and keep its models and its login."""

import json
from typing import Any

from recorder.agents.routing.route import NO_KEY, Redirect, Server, Setup, Unroutable
from recorder.agents.settings import read_settings, setting

_APIS = {
    "chat": "openai-completions",
    "responses": "openai-responses",
    "messages": "anthropic-messages",
    "gemini": "google-generative-ai",
}
_ADDRESSES = {
    "anthropic": "https://api.anthropic.com",
    "openai": "https://api.openai.com/v1",
    "google": "https://generativelanguage.googleapis.com/v1beta",
    "openrouter": "https://openrouter.ai/api/v1",
}


def upstream(setup: Setup) -> str:
    provider, _, model = (setup.model or "").partition("/")
    if not model:
        raise Unroutable("its provider is unknown (name the model as provider/name)")
    own = read_settings(setup.cli.settings_files()[0].with_name("models.json"))
    if url := setting(own, "providers", provider, "baseUrl") or _ADDRESSES.get(provider):
        return url
    raise Unroutable(f"the address of {provider} is unknown (set its baseUrl in models.json)")


def redirect(setup: Setup, server: Server) -> Redirect:
    name, _, model = (setup.model or "").partition("/")
    provider: dict[str, Any] = {"baseUrl": server.url}
    if server.playing:
        free = dict.fromkeys(("input", "output", "cacheRead", "cacheWrite"), 0)
        limits = {"contextWindow": 1_000_000, "maxTokens": 32_000}
        described = {"id": model, "name": model, "reasoning": False, "input": ["text", "image"], "cost": free, **limits}
        provider |= {"api": _APIS[server.playing], "apiKey": NO_KEY, "models": [described]}
    extension = server.folder / "redirect.js"
    extension.write_text(f"export default (pi) => pi.registerProvider({json.dumps(name)}, {json.dumps(provider)});\n")
    return Redirect({"PI_OFFLINE": "1"} if server.playing else {}, ["--extension", str(extension)])
