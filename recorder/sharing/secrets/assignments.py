"""Secrets that can be told by the name that they are given. The hard part is to leave ordinary code alone."""

import re
from collections.abc import Iterator
from string import ascii_letters, digits
from typing import NamedTuple

from recorder.sharing.secrets.secret import Secret
from recorder.sharing.secrets.shapes import is_wordy

# How names end. The patterns are tried, on text in lower case, only where one of the literals is found.
_PASSWORD_NAME = rb"pass(?:word|wd|phrase)?|pwd|secret(?:_?key)?"
_TOKEN_NAME = rb"key|token|auth(?:orization)?|credentials?|bearer|_pat"
_LITERALS = [
    re.compile(literal)
    for literal in (b"pass", b"pwd", b"secret", b"key", b"token", b"auth", b"credential", b"bearer", b"_pat\\b")
]
_VARIANT = rb"(?:[_ -]?\d\d?|[_-]?(?:base|value|string|prod(?:uction)?|staging|dev|test|live|admin|root))?"
_SIGN = (
    rb""": [|>]-?\n\s{1,40}| ?=(?: \()?\n\s{1,40}(?=["'])"""  # the value is on the next line
    rb"""|:-(?=[^\s}]+\})|["']?[])]? (?:\|\||\?\?|or) (?=["'])|(?::\*\*|\*\*:) """  # a default; in Markdown
    rb"""|["'`]?\]?(?:: ?&?str(?:ing)?)?[ \t]{0,20}(?::=|=>|[!=]==?|=|:)[ \t]{0,20}"""
    rb"""|["'], ?(?=["'])|>(?=[^<\s]{4,200}</)"""  # in a call's arguments; in XML
    rb"""|["']?[\s,{]{1,40}["']?(?:value|default)["']? ?[=:] ?"""  # where the name is itself a value
    rb"""| is:? (?=["'`]|[a-z_-]*\d)| {1,20}"""
)
_PASSWORD = re.compile(
    rb"""(?:%s)%s(?P<sign>%s)(?:b?(?P<quote>["'`]))?(?P<value>(?(quote)(?:(?!(?P=quote))[^\n]){4,200}(?=(?P=quote))"""
    rb"""|[^\s"'`<>,;]{4,200}))""" % (_PASSWORD_NAME, _VARIANT, _SIGN)
)
_TOKEN = re.compile(
    rb"""(?:%s)%s(?P<sign>%s)(?:b?(?P<quote>["'`]))?(?:bearer |basic |token |ssws )?-?"""
    rb"""(?P<value>[\w+/.~][\w+/.~:|%%!-]{11,4000}+={0,2}+)(?![(\[=])""" % (_TOKEN_NAME, _VARIANT, _SIGN)
)

_IN_NAME = f"{ascii_letters}{digits}_.-".encode()
_OTHER_PASS = re.compile(
    rb"(?i).*(?:by|com|sur|tres|over|under|first|second|multi|mini|render|ask)_?pass|(?:old)?pwd|pass"
)
_VERSION = re.compile(
    rb"[~^<>=v ]*\d+\.[\dx*]+(?:\.[\dx*]+(?:[ -].*)?)?"
)  # of a package whose name ends like a secret's
_CREDENTIAL_NAME = re.compile(
    rb"(?i)(?:api|access|secret|priv|private|app|account|client|master|license|signing|encryption|subscription)[_.-]?key"
    rb"|token|auth|credential|bearer|_pat|(?-i:[A-Z]_KEY)"
)
# Whole words, in a name whose words are parted by "_": PAGERDUTY_TOKEN and BLOCKCHAIN_KEY are secrets.
_OPEN_NAME = re.compile(
    rb"(?:\A|_)(?:pub|public|publishable)(?:key|token|_|\Z)|\A(?!.*(?:api|auth|access|secret|private))(?:.*_)?"
    rb"(?:pag(?:e|ing|ination)|next(?:page)?|continu(?:e|ation)|cached?|idempoten(?:t|cy)|sort|primary|foreign|partition"
    rb"|cursor|lock|websocket)(?:key|token|_|\Z)"
)
_BETWEEN_WORDS = re.compile(rb"[.-]|(?<=[a-z0-9])(?=[A-Z])")
_QUALIFIED_KEY = re.compile(rb"(?i)(?!.*(?:hash|object|row|node|item|storage|dedup|host|gpg|file|session))..+key")
_ASSIGNED_KEY = re.compile(rb"(?!sha\d+-)(?:v\d\.\d-)?[\w+-]{16,}")
_MENTIONED_KEY = re.compile(rb"[A-Za-z0-9]{20,}")
# A line of a dotenv file or of `env`, where the value is all the rest.
_VARIABLE = re.compile(rb"""=(?<=[A-Z]{2}=)["']?([^\s"'`]{6,200}+)["']?(?:\n|\Z)""")
_OPEN_VARIABLE = re.compile(rb"(?:ID|HASH|SHA\d*|SUM|DIGEST|PUB[A-Z_]*|VERSION|PATH|DIR|FILE|NAME)\Z")
_CODE = re.compile(rb"[\w.]*[(\[{].*|[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+\W*|[$&*!@\\:=|-].*|[A-Za-z_]+[^\w!]+")
HASH_OR_UUID = re.compile(rb"sha\d+[:-].*|[0-9a-fA-F-]+")
PLACEHOLDER = re.compile(
    rb"(?i)\$[a-z_]+|%\w+%|<.*>|\[.*\]|\(.*\)|(?:~|\.\.?)?/[\w.-]+/[a-z_./-]+|https?://.*|\W+"
    rb"|.*(?:\$[{(]|\{\{|\{[\w.\[\]']*\}|\A%s|%\(|\*\*\*|xxxx|\.\.\.|redacted|(?-i:example)|placeholder|your[_ -]).*"
    rb"|(?:my|the|new|old|user)?[_-]?(?:pass(?:word|wd|phrase)?|pwd?|token)"
    rb"|none|null|true|false|undefined|string|boolean|bytes|required|optional|hidden"
)


class _Assignment(NamedTuple):
    name: bytes
    sign: bytes
    value: bytes
    quoted: bool
    ends_line: bool
    context: bytes  # from the name's last word up to the value

    @property
    def is_option(self) -> bool:
        return self.name.startswith(b"-")


def assigned_secrets(text: bytes, lower: bytes) -> Iterator[Secret]:
    passwords, tokens = {}, {}  # as sets that keep their order
    for start in [found.start() for literal in _LITERALS for found in literal.finditer(lower)]:
        if found := _PASSWORD.match(lower, start):
            passwords[_assignment(text, found)] = True
        elif found := _TOKEN.match(lower, start):
            tokens[_assignment(text, found)] = True
    yield from (password("password", each.value, each.context) for each in passwords if _is_password(each))
    yield from (Secret("token", each.value.rstrip(b".:!")) for each in tokens if _is_token(each))
    yield from _in_variables(text)


def _in_variables(text: bytes) -> Iterator[Secret]:
    """A password with any signs in it, and a random value under any name."""
    for found in _VARIABLE.finditer(text):
        name, value = text[max(found.start() - 40, 0) : found.start()], found[1]
        if not _is_mixed(value) or PLACEHOLDER.fullmatch(value) or re.search(rb"\A\$[A-Z]|\A\$\d|\w[(\[]", value):
            continue
        if name.endswith((b"PASSWORD", b"PASSWD", b"_PASS", b"SECRET")):
            yield password("password", value.rstrip(b",;"), name[-4:] + b"=")
        elif re.fullmatch(rb"\w[\w+/-]+={0,2}", value) and _is_random(value) and not _OPEN_VARIABLE.search(name):
            yield Secret("token", value)


def password(kind: str, value: bytes, context: bytes) -> Secret:
    could_be_a_word = len(value) < 7 or (len(value) < 16 and re.fullmatch(rb"[A-Za-z_ .-]+|\d+", value))
    return Secret(kind, value, context if could_be_a_word else b"")


def _assignment(text: bytes, found: re.Match[bytes]) -> _Assignment:
    start, end = found.span("value")
    before = text[max(0, found.start() - 60) : found.start()]
    name = before[len(before.rstrip(_IN_NAME)) :] + text[found.start() : found.start("sign")]
    sign, value, quoted = found["sign"], text[start:end], bool(found["quote"])
    if not quoted and sign == b"=" and name.islower():  # in a URL's query, or the last argument of a call
        value = re.sub(rb"&\w+=.*|\)+:?\Z", b"", value)
    elif sign == b":-":  # ${NAME:-default}
        value = value.partition(b"}")[0]
    return _Assignment(name, sign, value, quoted, text[end : end + 1] in (b"", b"\n"), text[found.start() : start])


def _is_mixed(value: bytes) -> bool:
    return bool(re.search(rb"\d", value) and re.search(rb"[A-Za-z]", value)) and b" " not in value


def _is_password(assignment: _Assignment) -> bool:
    name, sign, value, quoted, ends_line, _ = assignment
    if quoted and len(value) >= 40 and _is_mixed(value) and name.lower().endswith(b"key"):
        return b"${" not in value and b"{{" not in value  # a framework's generated key has every other kind of sign
    if not sign.strip() or (
        sign == b" is " and not quoted
    ):  # an option, SQL, a .netrc file; or, far more often, a sentence
        if name.lower() == b"pass":
            return False
        if not (
            assignment.is_option or (quoted and name == b"PASSWORD") or ((quoted or ends_line) and _is_mixed(value))
        ):
            return False
    elif (b"==" in sign or b"!" in sign) and not quoted:
        return False
    if len(value) < 4 or PLACEHOLDER.fullmatch(value) or _VERSION.fullmatch(value):
        return False
    if (b"," in sign or b"==" in sign or b" or " in sign or _OTHER_PASS.fullmatch(name)) and not _is_mixed(value):
        return False
    return _reads_as_quoted_password(name, value) if quoted else _reads_as_bare_password(assignment)


def _reads_as_quoted_password(name: bytes, value: bytes) -> bool:
    """Not a label, a message, a variable's name, or the code between two strings."""
    if b" " in value:
        if re.match(rb"[A-Za-z]+\d+[A-Za-z]+ ", value):
            return True
        return bool(re.fullmatch(rb"[a-z]+(?: [a-z0-9]+){2,}", value)) and name.lower()[-4:] not in value
    return not re.fullmatch(rb"[A-Z]+(?:_[A-Z]+)+|[,;)\]}].*|\w+\?", value) and value.lower() not in name.lower()


def _reads_as_bare_password(assignment: _Assignment) -> bool:
    """As in a shell, dotenv or YAML file. In code, what follows the sign unquoted is an expression."""
    name, sign, value, _, ends_line, _ = assignment
    in_environment = name.isupper() and sign == b"="
    if _CODE.fullmatch(value):
        return in_environment and _is_mixed(value) and not re.match(rb"\$|[\w.]+[(\[]|[A-Za-z_]+\.[A-Z_a-z]{3}", value)
    if not re.fullmatch(rb"[A-Za-z_]+", value):
        return len(value) >= 6 and (b"_" not in value or in_environment or not is_wordy(value))
    if len(value) >= 16 and not is_wordy(value):
        return True
    if name.isupper() or assignment.is_option:
        return not value.isupper() and (sign in (b"=", b">") or (ends_line and sign != b" = "))
    is_word = value.isalpha() and value.islower() and len(value) >= 6 and not name.lower().endswith(b"secret")
    return is_word and (sign == b">" or (ends_line and sign in (b": ", b"=")))


def _is_token(assignment: _Assignment) -> bool:
    name, sign, value, quoted, _, _ = assignment
    if not quoted and re.fullmatch(rb"[A-Za-z_]+(?:\.[A-Za-z_]+)*\W?", value) and b"_" in value:
        return False
    wordy = is_wordy(re.sub(rb"[/:=|!]", b".", value))
    is_open = _OPEN_NAME.search(_BETWEEN_WORDS.sub(b"_", name).lower())
    if (wordy and not re.search(rb"\d{3}", value)) or is_open or PLACEHOLDER.fullmatch(value):
        return False
    is_assigned = sign.strip() or assignment.is_option or name.lower() == b"bearer" or (quoted and name.isupper())
    if is_assigned and _CREDENTIAL_NAME.search(name):
        return _is_mixed(value) or (len(value) >= 20 and value.isalnum()) or b"Basic" in assignment.context
    # `stripe_key = ...`, or `token ...` in a sentence or a command, where a commit's hash may stand as well.
    is_named = _QUALIFIED_KEY.fullmatch(name) if is_assigned else _CREDENTIAL_NAME.search(name) and len(value) != 40
    could_be_key = _ASSIGNED_KEY if is_assigned else _MENTIONED_KEY
    if is_named and could_be_key.fullmatch(value) and _is_mixed(value) and not wordy:
        return True
    return _is_random(value)


def _is_random(value: bytes) -> bool:
    """It could be nothing but a secret or an ID: no name in code, no hash and no UUID."""
    has_both_cases = not (value.islower() or value.isupper())
    is_other = is_wordy(re.sub(rb"[/:=|!]", b".", value)) or HASH_OR_UUID.fullmatch(value)
    return len(value) >= 24 and has_both_cases and _is_mixed(value) and not is_other
