"""What agents wrote, as HTML in which it stays text."""

import base64
import re
import zlib
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from html import escape
from itertools import takewhile
from pathlib import PurePosixPath

from markupsafe import Markup
lazy from markdown_it import MarkdownIt
lazy from markdown_it.token import Token
lazy from pygments.lexer import Lexer
lazy from pygments.lexers import find_lexer_class_for_filename

MAX_MARKDOWN_CHARACTERS = 100_000  # a longer message is a paste, and reads better as it is
WRAPPED_FROM = 60  # characters in a line
_MARKDOWN_SIGNS = re.compile(r"[`*|<\[]|__|\b_|^\s*(?:[-+#>]|\d+[.)])", re.MULTILINE)
_SAFE_LINK = re.compile(r"https?://|mailto:", re.IGNORECASE)
_TOKEN_CLASSES = {
    "Comment": "c", "Keyword": "k", "Operator.Word": "k", "Literal.String": "s", "Literal.Number": "m",
    "Name.Builtin": "m", "Name.Attribute": "m", "Name.Function": "f", "Name.Class": "f", "Name.Decorator": "f",
    "Name.Tag": "t", "Generic.Heading": "t", "Generic.Subheading": "t",
}  # fmt: skip
_IMAGE_TYPES = {
    ".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif", ".webp": "webp", ".avif": "avif",
    ".ico": "x-icon", ".bmp": "bmp", ".svg": "svg+xml",
}  # fmt: skip


def markdown(text: str) -> Markup:
    """No raw HTML and no images, and links only to the web."""
    if len(text) > MAX_MARKDOWN_CHARACTERS or not _MARKDOWN_SIGNS.search(text):
        return Markup('<p class="plain">%s</p>') % text.strip()
    return Markup(_parser().render(text))


@cache
def _parser() -> MarkdownIt:
    class Parser(MarkdownIt):
        def validateLink(self, url: str) -> bool:
            return bool(_SAFE_LINK.match(url))

    # Link definitions are off because the parser drops them, and all that was written should be seen.
    parser = Parser("js-default").disable(["image", "reference"])
    for cell in ("th", "td"):  # alignment comes as a style attribute, which the security policy forbids
        parser.add_render_rule(f"{cell}_open", lambda *_, cell=cell: f"<{cell}>")
    parser.add_render_rule("softbreak", _line_end)
    return parser


def _line_end(_: object, tokens: Sequence[Token], at: int, *__: object) -> str:
    """A line that its writer's editor wrapped flows on. A short one was ended on purpose."""
    line = takewhile(lambda token: token.type != "softbreak", (tokens[index] for index in range(at - 1, -1, -1)))
    wrapped = sum(len(token.content) for token in line) > WRAPPED_FROM and tokens[at + 1].content[:1].islower()
    return "\n" if wrapped else "<br>\n"


def escaped_lines(code: str) -> list[str]:
    return escape(code, quote=False).split("\n")


def highlighted_lines(path: str, code: str) -> list[str]:
    """One piece of HTML for each line, coloured for the language of that file."""
    lexer = _lexer(PurePosixPath(path).suffix.lower() or PurePosixPath(path).name)
    if lexer is None:
        return escaped_lines(code)
    parts = []
    for _, token, text in lexer.get_tokens_unprocessed(code + "\n"):
        text = escape(text, quote=False)
        if name := _token_class(str(token)):
            text = "\n".join(piece and f'<span class="{name}">{piece}</span>' for piece in text.split("\n"))
        parts.append(text)
    coloured = "".join(parts).split("\n")[:-1]
    return coloured if len(coloured) == code.count("\n") + 1 else escaped_lines(code)


def with_mark(line: str, start: int, end: int) -> str:
    """A line of HTML with those characters of its text marked."""
    pieces = re.findall(r"<[^>]*>|&\w+;|.", line)
    for at in [at for at, piece in enumerate(pieces) if piece[0] != "<"][start:end]:
        pieces[at] = f"<mark>{pieces[at]}</mark>"
    return "".join(pieces).replace("</mark><mark>", "")


@lru_cache(maxsize=256)
def _lexer(ending: str) -> Lexer | None:
    found = find_lexer_class_for_filename(f"file{ending}" if ending.startswith(".") else ending)
    return found() if found else None


@cache
def _token_class(token: str) -> str | None:
    return next((name for kind, name in _TOKEN_CLASSES.items() if token.startswith(f"Token.{kind}")), None)


def is_image(path: str) -> bool:
    return PurePosixPath(path).suffix.lower() in _IMAGE_TYPES


def image_url(path: str, content: bytes) -> str:
    """For an <img>, where an SVG runs no script and loads nothing."""
    kind = _IMAGE_TYPES[PurePosixPath(path).suffix.lower()]
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def packed(texts: Iterable[str]) -> Markup:
    """Joined, as gzip in base64, which a browser skips until the page's script asks for it."""
    packer = zlib.compressobj(level=1, wbits=31)
    data = b"".join(filter(None, (packer.compress(text.encode(errors="replace")) for text in texts))) + packer.flush()
    return Markup(base64.b64encode(data).decode())
