"""Secrets that can be told by what stands before them: in assignments, URLs, headers and PEM blocks."""

import re
from collections.abc import Iterator

from recorder.sharing.secrets.secret import Secret
from recorder.sharing.secrets.shapes import is_wordy

# Each pattern starts with a literal, which `re` finds quickly, and is matched against text in lower case.
_NAME_END = rb"(?:[_-]?(?:base|value|string|prod|dev|test|live|\d\d?))?"
_GETS = rb"""(?:["'`]?\]?(?:: ?str)?[ \t]{0,20}(?::=|=>|=(?!=)|:)[ \t]{0,20}|["'], ?(?=["'])|>(?=[^<\s]{4,200}</)| )"""
_PASSWORD = rb"""(?:b?(["'`])(?P<quoted>(?:(?!\1)[^\n]){4,200})\1|(?P<bare>[^\s"'`<>,;]{4,200}))"""
_TOKEN = rb"""b?["'`]?(?:bearer |basic |token )?(?P<bare>[\w+/.~-][\w+/.~=:|%-]{11,4000}+)(?![(\[])"""
_PASSWORDS = [
    re.compile(word + _NAME_END + _GETS + _PASSWORD) for word in (b"pass(?:word|wd|phrase)?", b"pwd", b"secret")
]
_TOKENS = [
    re.compile(word + _NAME_END + _GETS + _TOKEN)
    for word in (b"key", b"token", b"auth(?:orization)?", b"credentials?", b"bearer")
]
_URL = re.compile(rb"""://[^\s/:@"'<>]{0,100}:([^\s/"'<>]{1,200})@[\w\[]""")
_BY_LEAD = [
    ("webhook", re.compile(rb"hooks\.slack\.com/(?:services|workflows|triggers)/[\w/]{0,60}/(\w{20,})")),
    ("webhook", re.compile(rb"/api/webhooks/\d{10,}/([\w-]{40,})")),
    ("Telegram token", re.compile(rb":(?<=\d{8}:)(aa[\w-]{33})(?![\w-])")),
    ("URL signature", re.compile(rb"sig(?<=[?&-]sig)(?:nature)?=([\w%+/=-]{30,})")),
    ("cookie", re.compile(rb"cookie: [^\n]{0,200}?(?:sess|sid|auth)[\w.-]{0,20}=([\w%.+/=-]{16,})")),
    ("password", re.compile(rb"""curl [^\n]{0,200}?(?:-u|--user) ?["']?[\w.@-]+:([^\s"'$<{]{6,200})""")),
]
_AWS_SECRET = re.compile(rb"AKIA[A-Z0-9]{16}\b.{1,80}?(?<![\w/+])([A-Za-z0-9/+]{40})(?![\w/+=])", re.DOTALL)
_PEM = re.compile(rb"PRIVATE KEY(?: BLOCK)?-----(?=((?:(?!-----).){40,16000}+)(-----END)?)", re.DOTALL)
_BASE64 = re.compile(rb"[A-Za-z0-9+/]+={0,2}")

_NO_PASSWORD_NAME = re.compile(
    rb"(?i)(?:by|com|sur|tres|over|under|first|second|multi|render)_?pass|\A(?:old)?pwd|\Apass"
)
_CREDENTIAL_NAME = re.compile(
    rb"(?i)(?:api|access|secret|private|priv|auth|app|account|client|master|license|signing|encryption|subscription)[_.-]?key"
    rb"|token|auth|credential|bearer|(?-i:[A-Z]_KEY)"
)
_OPEN_NAME = re.compile(rb"(?i)pub|page|next|continu|cache|idempot|sort|primary|foreign|partition|cursor|lock")
_PLACEHOLDER = re.compile(
    rb"(?i)[$%<{\[(*].*[>}\])*s]|\$[a-z_]+|.*(?:\$[{(]|\{\{|\{\w*\}|%s|%\(|\*\*\*|xxxx|\.\.\.|redacted|example|placeholder|your[_ -]).*"
    rb"|(?:my|the|new|old|user)?[_-]?(?:pass(?:word|wd|phrase)?|pwd?|secret|token)|none|null|true|false|undefined"
    rb"|string|boolean|bytes|required|optional|hidden|(?:~|\.\.?)?/[\w.-]+/[a-z_./-]+|https?://.*|\W+"
)
_CODE = re.compile(rb"[\w.]*[(\[{].*|[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+\W*|[$&*!@\\:=|-].*|[A-Za-z_]+[^\w!]+")
_HASH_OR_UUID = re.compile(rb"(?:sha\d+[:-].*)|[0-9a-fA-F-]+")


def secrets_in_context(text: bytes) -> Iterator[Secret]:
    lower = text.lower()
    for pattern in _PASSWORDS:
        for found in pattern.finditer(lower):
            yield from _assigned_password(text, found)
    for pattern in _TOKENS:
        for found in pattern.finditer(lower):
            yield from _assigned_token(text, found)
    for found in _URL.finditer(text):
        if not _PLACEHOLDER.fullmatch(found[1]):
            yield _password("password in a URL", found[1], text[found.start() : found.start(1)])
    for kind, pattern in _BY_LEAD:
        for found in pattern.finditer(lower):
            if not _PLACEHOLDER.fullmatch(found[1]):
                yield _password(kind, text[found.start(1) : found.end(1)], text[found.start() : found.start(1)])
    for value in _AWS_SECRET.findall(text):
        if not (_HASH_OR_UUID.fullmatch(value) or _PLACEHOLDER.fullmatch(value)):
            yield Secret("AWS key", value)
    for found in _PEM.finditer(text):
        yield from _private_key_lines(found[1], ended=bool(found[2]))


def _password(kind: str, value: bytes, context: bytes) -> Secret:
    could_be_a_word = len(value) < 7 or (len(value) < 16 and re.fullmatch(rb"[A-Za-z_ .-]+|\d+", value))
    return Secret(kind, value, context if could_be_a_word else b"")


def _name_and_sign(text: bytes, start: int, value_start: int) -> tuple[bytes, bytes]:
    """The whole name whose last word begins at `start`, and what stands between it and its value."""
    before = re.split(rb"[^\w.-]", text[max(0, start - 60) : start])[-1]
    word = re.split(rb"[^\w-]", text[start:value_start], maxsplit=1)[0]
    return before + word, text[start + len(word) : value_start]


def _assigned_password(text: bytes, found: re.Match[bytes]) -> Iterator[Secret]:
    quoted = found["quoted"] is not None
    start, end = found.span("quoted" if quoted else "bare")
    name, sign = _name_and_sign(text, found.start(), start)
    value = text[start:end]
    if not quoted and name == name.lower() and sign == b"=":  # in a URL's query, or the last argument of a call
        value = re.sub(rb"&\w+=.*|\)+:?\Z", b"", value)
    if len(value) < 4 or _PLACEHOLDER.fullmatch(value):
        return
    random = not is_wordy(value) and len(value) >= 16
    if sign.strip(b"\"'`") == b" " and not (name.startswith(b"--") or (name == b"PASSWORD" and quoted)):
        return
    if (unclear := _NO_PASSWORD_NAME.search(name)) and unclear.end() == len(name) and not _is_mixed(value):
        return
    if b"," in sign and not (random or _is_mixed(value)):
        return
    ends_line = text[end : end + 1] in (b"", b"\n")
    if _reads_as_quoted_password(name, value) if quoted else _reads_as_bare_password(name, sign, value, ends_line):
        yield _password("password", value, text[found.start() : start])


def _is_mixed(value: bytes) -> bool:
    return bool(re.search(rb"\d", value) and re.search(rb"[A-Za-z]", value)) and b" " not in value


def _reads_as_quoted_password(name: bytes, value: bytes) -> bool:
    """Not a label, a message, a variable's name, or the code between two strings."""
    if b" " in value:
        return bool(re.fullmatch(rb"[a-z]+(?: [a-z0-9]+){2,}", value)) and name.lower()[-4:] not in value
    return not re.fullmatch(rb"[A-Z]+(?:_[A-Z]+)+|[,;)\]}+].*", value) and value.lower() not in name.lower()


def _reads_as_bare_password(name: bytes, sign: bytes, value: bytes, ends_line: bool) -> bool:
    """As in a shell, dotenv or YAML file. In code, what follows the sign unquoted is an expression."""
    if _CODE.fullmatch(value):
        return False
    if not re.fullmatch(rb"[A-Za-z_]+", value):
        return len(value) >= 6 and value.isascii() and (b"_" not in value or not is_wordy(value))
    if len(value) >= 16 and not is_wordy(value):
        return True
    if name.isupper() or name.startswith(b"--"):
        return not value.isupper() and (sign in (b"=", b">") or (ends_line and sign != b" = "))
    is_word = value.isalpha() and value.islower() and len(value) >= 6 and not name.lower().endswith(b"secret")
    return is_word and (sign == b">" or (ends_line and sign in (b": ", b"=")))


def _assigned_token(text: bytes, found: re.Match[bytes]) -> Iterator[Secret]:
    start, end = found.span("bare")
    value = text[start:end].rstrip(b".:")
    if is_wordy(re.sub(rb"[/:=|]", b".", value)) and not re.search(rb"\d{3}", value):
        return
    name, sign = _name_and_sign(text, found.start(), start)
    if _PLACEHOLDER.fullmatch(value) or _OPEN_NAME.search(name) or b"://" in value:
        return
    if sign.strip(b"\"'`") == b" " and not (name.startswith(b"--") or name.lower() == b"bearer"):
        return
    if _CREDENTIAL_NAME.search(name):
        secret = _is_mixed(value) or (len(value) >= 20 and not re.search(rb"[._/]", value)) or b"Basic" in sign
    else:  # any `key`: only a value that could be nothing else
        secret = len(value) >= 24 and _is_mixed(value) and not (value.islower() or value.isupper() or is_wordy(value))
        secret = secret and not _HASH_OR_UUID.fullmatch(value)
    if secret:
        yield Secret("token", value)


def _private_key_lines(body: bytes, *, ended: bool) -> Iterator[Secret]:
    """Line by line, so that they are also found in a diff or with line numbers, and files keep their line count."""
    previous = None
    for found in _BASE64.finditer(body):
        line, gap = found[0], found.start() - (previous.end() if previous else 0)
        if gap > (60 if previous else 300):
            return
        is_last = ended and previous and len(line) >= 4 and not re.search(rb"[A-Za-z]", body[found.end() :])
        if (
            len(line) >= 32 and not is_wordy(line.replace(b"/", b".")) and not _HASH_OR_UUID.fullmatch(line)
        ) or is_last:
            yield Secret("private key", line, previous[0][-8:] if previous and len(line) < 12 else b"")
            previous = found
