"""Secrets that can be told by what stands before them: in URLs, headers, commands and PEM blocks."""

import re
from collections.abc import Iterator

from recorder.sharing.secrets.assignments import HASH_OR_UUID, PLACEHOLDER, password
from recorder.sharing.secrets.secret import PRIVATE_KEY, Secret
from recorder.sharing.secrets.shapes import is_wordy

# People put slashes in a database's password without escaping them.
_AFTER_DATABASE = rb"(?<=(?:res|sql|odb|srv|dis|mqp)://)"
# The kind, a literal whose absence saves the search, and the pattern. They are matched against text in lower case.
_LEADS = [
    ("password in a URL", b"://", rb"""://[^\s/:@"'<>]{0,100}:(?!\d+,)([^\s/"'<>]{1,200})@[\w\[]"""),
    ("password in a URL", b"://", rb"""://(?:%s)[\w.-]{1,100}:(?!\d+/)([^\s"'<>,]{1,200})@[\w\[]""" % _AFTER_DATABASE),
    ("webhook", b"hooks.slack.com", rb"hooks\.slack\.com/(?:services|workflows|triggers)/[\w/]{0,60}/(\w{20,})"),
    ("webhook", b"webhook", rb"webhooks?/(?:\d{10,}/)?([\w-]{32,})"),
    ("Telegram token", b":aa", rb":aa(?<=\d{8}:aa)([\w-]{32,33})(?![\w-])"),
    ("Salesforce token", b"00d", rb"00d[a-z0-9]{12}!([\w.]{60,})"),
    ("URL signature", b"sig=", rb"sig=(?<=[?&]sig=)([\w%+/=-]{30,})"),
    ("URL signature", b"-signature=", rb"-signature=([\w%+/=-]{30,})"),
    ("cookie", b"cookie: ", rb"cookie: [^\n]{0,200}?(?:sess|sid|auth)[\w.-]{0,20}=([\w%.+/=-]{16,})"),
    ("password", b"curl ", rb"""curl [^\n]{0,200}?(?:-u|--user) ?["']?[\w.@-]{1,100}:([^\s"'$<{]{6,200})"""),
    ("password", b"redis-cli ", rb"""redis-cli (?:[^\n]{0,200}? )?-a ["']?([^\s"'$<{]{6,200})"""),
    ("password", b"sudo -s", rb"""echo ["']?([^\s"'$<{]{4,200})["']? ?\| ?sudo -s\b"""),
    ("password", b"sshpass ", rb"""sshpass -p ?["']?([^\s"'$<{]{4,200})"""),
    ("password", b" login ", rb""" login (?:[^\n]{0,200}? )?-p ["']?([^\s"'$<{]{6,200})"""),
    ("password", b"identified by ", rb"""identified by ["']([^\n"']{4,200})["']"""),
    ("token", b"://", rb"""://([a-z0-9]{32,200})(?::|:x-oauth-basic)?@\w"""),
    ("password", b"mysql", rb"""mysql\w{0,5} [^\n]{0,200}?(?<= )-p["']?([^\s"'$<{]{6,200})"""),
]
_AWS_SECRET = re.compile(rb"AKIA[A-Z0-9]{16}\b.{1,80}?(?<![\w/+])([A-Za-z0-9/+]{40})(?![\w/+=])", re.DOTALL)
_PEM = re.compile(rb"PRIVATE KEY(?: BLOCK)?-----(?=((?>(?:(?!-----).){40,16000}))(-----END)?)", re.DOTALL)
_BASE64 = re.compile(rb"[A-Za-z0-9+/]+={0,2}")


def secrets_in_context(text: bytes, lower: bytes) -> Iterator[Secret]:
    for kind, literal, pattern in _LEADS:
        for found in re.finditer(pattern, lower) if literal in lower else ():
            if not PLACEHOLDER.fullmatch(value := text[found.start(1) : found.end(1)]):
                yield password(kind, value, text[found.start() : found.start(1)])
    for value in _AWS_SECRET.findall(text):
        if not (HASH_OR_UUID.fullmatch(value) or PLACEHOLDER.fullmatch(value)):
            yield Secret("AWS key", value)
    for found in _PEM.finditer(text):
        yield from _private_key_lines(found[1], ended=bool(found[2]))


def _private_key_lines(body: bytes, *, ended: bool) -> Iterator[Secret]:
    """Line by line, so that they are also found in a diff or with line numbers, and files keep their line count."""
    previous = None
    for found in _BASE64.finditer(body):
        line, gap = found[0], found.start() - (previous.end() if previous else 0)
        if gap > (60 if previous else 300):
            return
        is_last = ended and previous and len(line) >= 4 and not re.search(rb"[A-Za-z]", body[found.end() :])
        if (len(line) >= 32 and not is_wordy(line.replace(b"/", b".")) and not HASH_OR_UUID.fullmatch(line)) or is_last:
            yield Secret(PRIVATE_KEY, line, previous[0][-8:] if previous and len(line) < 8 else b"")
            previous = found
