"""Which values on this machine are credentials, so that they can be withheld from agents and masked in evidence."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

SHORTEST_MASKED = 16  # shorter values would match ordinary text

_SECRET_NAME = re.compile(
    r"(KEYS?|TOKENS?|SECRETS?|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|COOKIE)(_|$)|(^|_)(AUTH|PAT|PASS|DSN|JWT)(_|$)",
    re.IGNORECASE,
)
_SECRET_VALUE = re.compile(r"(sk-|sk_live_|gh[pousr]_|github_pat_|glpat-|xox[abp]-|AKIA|AIza|hf_)[\w-]{16,}")
_BARE_KEY = re.compile(r"[\w.+/~-]+={0,2}")  # all that a file holds
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s@]+)@")
# In JSON, TOML, YAML or a dotenv file. A reference such as {env:NAME} is no secret and does not match.
_ASSIGNED_SECRET = re.compile(
    r"""(?<!env_)(?:key|token|secret|password|access|refresh|authorization)["']?[ \t]*[:=][ \t]*["']?(?:Bearer )?"""
    r"""(?-i:(?![A-Z_]+\b))([\w.+/=~-]{16,})""",
    re.IGNORECASE,
)


def is_secret(name: str, value: str) -> bool:
    return bool(_SECRET_NAME.search(name) or _SECRET_VALUE.fullmatch(value) or _URL_PASSWORD.search(value))


def without_secrets(environment: Mapping[str, str], allowed: Collection[str] = ()) -> dict[str, str]:
    """A proxy's address stays, since nothing can be reached without it."""
    return {
        name: value
        for name, value in environment.items()
        if name in allowed
        or name.upper().endswith("_PROXY")
        or not (is_secret(name, value) or _ASSIGNED_SECRET.search(value))
    }


def credential_values(environment: Mapping[str, str], files: Iterable[Path] = ()) -> list[bytes]:
    """The values to mask, longest first: from the environment, and from login and config files."""
    values = {value for name, text in environment.items() for value in _values_in_variable(name, text)}
    for path in files:
        try:
            text = path.read_text("utf-8-sig", errors="replace").strip()
        except OSError:
            continue
        values.update(_ASSIGNED_SECRET.findall(text) or ([text] if _BARE_KEY.fullmatch(text) else []))
    masked = (value.encode(errors="surrogateescape") for value in values if len(value) >= SHORTEST_MASKED)
    return sorted(masked, key=lambda value: (-len(value), value))


def _values_in_variable(name: str, text: str) -> Iterator[str]:
    yield from _ASSIGNED_SECRET.findall(text)
    if passwords := _URL_PASSWORD.findall(text):
        yield from passwords
    elif is_secret(name, text) and not _is_location(text):
        yield text.strip()


def _is_location(value: str) -> bool:
    """Such as SSH_AUTH_SOCK or AUTH_URL hold: it leads to a secret but is none."""
    return value.startswith(("http://", "https://")) or (
        value.startswith("/") and Path(*Path(value).parts[:2]).exists()
    )


def mask(data: bytes, values: Iterable[bytes]) -> bytes:
    """With as many asterisks as each value has bytes, so that offsets and screen layouts hold."""
    for value in values:
        data = data.replace(value, b"*" * len(value))
    return data
