"""Gemini CLI can be redirected when it logs in with an API key."""

import re
from pathlib import Path

from recorder.agents.routing.route import NO_KEY, Redirect, Server, Setup, Unroutable
from recorder.agents.settings import first_setting, write_json

_BASE_URL = "GOOGLE_GEMINI_BASE_URL"
_BY_KEY = "gemini-api-key"


def upstream(setup: Setup) -> str:
    project = [setup.workspace / ".gemini" / "settings.json"] if setup.workspace else []
    login = first_setting([*project, *setup.cli.settings_files()], "security", "auth", "selectedType")
    if not login and "true" in (_set_to(setup, f"GOOGLE_GENAI_USE_{way}") for way in ("GCA", "VERTEXAI")):
        login = "Google Cloud"
    if login not in (None, _BY_KEY, "gateway"):
        raise Unroutable(f"it logs in with {login}, and only a Gemini API key can be redirected")
    return _set_to(setup, _BASE_URL) or "https://generativelanguage.googleapis.com"


def redirect(setup: Setup, server: Server) -> Redirect:
    env = {_BASE_URL: server.url}
    # With no kind of login chosen, a base URL would be taken for a kind of its own, which it then refuses.
    write_json(settings := server.folder / "redirect.json", {"security": {"auth": {"selectedType": _BY_KEY}}})
    if server.playing:
        return Redirect(env | {"GEMINI_API_KEY": NO_KEY, "GEMINI_CLI_SYSTEM_SETTINGS_PATH": str(settings)})
    return Redirect(env | {"GEMINI_CLI_SYSTEM_DEFAULTS_PATH": str(settings)})


def _set_to(setup: Setup, variable: str) -> str:
    """What it inherits, else what is in the nearest .env file."""
    folders = [*([setup.workspace, *setup.workspace.parents] if setup.workspace else []), _home(setup)]
    files = (folder / name for folder in folders for name in (".gemini/.env", ".env"))
    text = next((path.read_text(errors="replace") for path in files if path.is_file()), "")
    found = re.search(rf"""^\W*(?:export\s+)?{variable}\s*=\s*["']?([^\s"'#]+)""", text, re.MULTILINE)
    return setup.cli.variable(variable) or (found[1] if found else "")


def _home(setup: Setup) -> Path:
    return setup.cli.settings_files()[0].parent.parent
