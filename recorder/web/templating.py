"""The templates, and the frame that makes a page of one: styles, scripts and the security policy."""

import base64
import hashlib
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from pydantic_core import to_json

from recorder.model import figures
from recorder.model.session import Session
from recorder.model.transcript import FileSummary, Step
from recorder.terminal.text import plain_text
from recorder.web.markup import markdown

STATIC = Path(__file__).with_name("static")
PLAYER = STATIC / "player"
MAX_TEXT_CHARACTERS = 500_000  # of one message, argument or tool result
_STYLES = ("base.css", "session.css", "diff.css", "comparison.css", "viewer.css")
_SCRIPTS = ("packed.js", "terminal.js", "session.js", "search.js", "page.js")


class Assets(NamedTuple):
    """Everything is inline and allowed by its hash, so nothing else can run, load or be sent."""

    style: Markup
    scripts: list[Markup]
    policy: str


def has_player() -> bool:
    return (PLAYER / "asciinema-player.min.js").exists()


@cache
def assets(*, player: bool, served: bool) -> Assets:
    style, scripts = _joined(_STYLES), [_joined(_SCRIPTS + (("viewer.js",) if served else ()))]
    if player:
        style = _joined(("player/asciinema-player.css",)) + style
        licence = f"/* {_joined(('player/VERSION', 'player/LICENSE'))} */\n"
        scripts.insert(0, licence + _joined(("player/asciinema-player.min.js",)))
    server = "'self'" if served else "'none'"
    policy = (
        f"default-src 'none'; script-src {' '.join(map(_hashed, scripts))} 'wasm-unsafe-eval'; "
        f"style-src {_hashed(style)}; img-src data:; connect-src {server}; form-action {server}; base-uri 'none'"
    )
    return Assets(Markup(style), [Markup(script) for script in scripts], policy)


def _joined(names: tuple[str, ...]) -> str:
    return "\n".join((STATIC / name).read_text(encoding="utf-8") for name in names)


def _hashed(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def heading(session: Session) -> str:
    words = session.task or session.prompt or " ".join(session.setting.command) or session.agent
    return " ".join(plain_text(words[:400]).split())


def _churn(files: Sequence[FileSummary]) -> Markup:
    added, removed = sum(file.added for file in files), sum(file.removed for file in files)
    return Markup(
        f'<span class="churn"><span class="plus">+{added:,}</span> <span class="minus">−{removed:,}</span></span>'
    )


def _moment(when: datetime) -> str:
    return when.astimezone(UTC).strftime("%Y-%m-%d %H:%M")


def _fault(step: Step) -> str:
    if step.http_status:
        return f"HTTP {step.http_status}"
    return f"exit {step.exit_code}" if step.fault == "exit" and step.exit_code else str(step.fault).replace("_", " ")


def _without_escape_codes(text: str) -> str:
    return plain_text(text) if "\x1b" in text else text


def _clipped(text: str) -> str:
    if (extra := len(text) - MAX_TEXT_CHARACTERS) > 0:
        half = MAX_TEXT_CHARACTERS // 2
        text = f"{text[:half]}\n\n[{extra:,} characters are left out here]\n\n{text[-half:]}"
    return _without_escape_codes(text)


def _argument(value: object) -> str:
    return _clipped(value if isinstance(value, str) else to_json(value, indent=2).decode())


@cache
def environment() -> Environment:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        bytecode_cache=FileSystemBytecodeCache(),
    )
    templates.filters.update(
        seconds=figures.seconds, dollars=figures.dollars, number=figures.number, percent=figures.percent,
        size=figures.size, counted=figures.counted, markdown=markdown, clipped=_clipped,
        plain=_without_escape_codes, argument=_argument, heading=heading, moment=_moment, fault=_fault, churn=_churn,
    )  # fmt: skip
    return templates


def render(template: str, **values: Any) -> Markup:
    return Markup(environment().get_template(template).render(values))
