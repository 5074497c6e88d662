"""Remove secrets from text, files, JSON data and terminal streams.

It takes two passes. `learn` collects the values that look secret; `replace` removes every learnt value wherever it
lies, so a password that was assigned in one place also goes where it stands alone.
"""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Self, cast

from pydantic import BaseModel

from recorder.model.credentials import credential_values
from recorder.model.errors import UsageError
from recorder.model.terminal import Event
from recorder.sharing.report import Report
from recorder.sharing.secrets.cuts import REDACTED, Cut, cuts_of, without
from recorder.sharing.secrets.finding import Finder
from recorder.sharing.secrets.packed import is_key_store, unpacked
from recorder.sharing.secrets.search import Search
from recorder.sharing.secrets.secret import HOME_PATH, NAMED_TEXT, PRIVATE_KEY, Secret
from recorder.sharing.secrets.windows import WINDOW, event_windows, is_own, windows
from recorder.store import Store
from recorder.store.blobs import read_blob, secret_spans
lazy from recorder.agents.registry import all_agents

KNOWN_CREDENTIAL = "known credential"
# Fields of our own types that hold an ID, a hash or one of a few fixed words.
_NOT_TEXT = frozenset({
    "id", "session_id", "other_id", "parent", "origin", "status", "outcome", "cause", "kind", "tool_kind", "fault",
    "attribution", "stop", "side", "verdict", "conversation", "start_tree", "task_spec", "task_files", "outside_tree",
    "log_format", "task_version", "checks_version", "sandbox",
})  # fmt: skip


class Redactor:
    def __init__(self, known: Iterable[bytes] = (), extra: Iterable[str] = (), home: str | None = None) -> None:
        self.report = Report()
        self._secrets: dict[tuple[bytes, bytes], Secret] = {}
        self._search: Search | None = None
        self._unread: list[bytes] = []
        self._unread_bytes = 0
        self._finder = Finder()
        self._know(Secret(KNOWN_CREDENTIAL, value) for value in known)
        for text in extra:
            if not text.strip():
                raise UsageError("--redact was given an empty text. Give it the text to remove.")
            self._know([Secret(NAMED_TEXT, os.fsencode(text.strip()))])
        if home:
            self.learn_home(home)

    @classmethod
    def for_this_machine(cls, extra: Iterable[str] = ()) -> Self:
        """Knows the home path, and the credentials in the environment and in the agents' logins and settings."""
        files = {path for agent in all_agents() for path in agent.credential_files()}
        return cls(credential_values(os.environ, files), extra, str(Path.home()))

    def redact[T](self, value: T, where: str = "text") -> T:
        """Both passes, for a value that stands alone."""
        self.learn(value)
        return self.replace(value, where)

    def learn(self, value: object) -> None:
        """From text, bytes, nested JSON data or one of our types. Small pieces are read together, which is quicker."""
        for piece in _pieces(value):
            if len(piece) > WINDOW or piece.startswith((b"\xff\xfe", b"\xfe\xff")):
                for _, window in windows(piece):
                    self._finder.read(window)
                continue
            self._unread.append(piece)
            self._unread_bytes += len(piece)
            if self._unread_bytes > WINDOW:
                self._catch_up()

    def learn_home(self, folder: str) -> None:
        if len(folder := folder.rstrip("/")) > 3:
            self._know([Secret(HOME_PATH, os.fsencode(folder))])

    def forget_home(self, folder: str) -> None:
        self._secrets.pop((os.fsencode(folder), b""), None)
        self._search = None

    def learn_blob(self, store: Store, hash: str) -> None:
        """Also the credentials that were known to lie in it when it was recorded."""
        content = read_blob(store, hash)
        self._know(Secret(KNOWN_CREDENTIAL, content[start:end]) for start, end in secret_spans(store, hash))
        self.learn(content)
        for member in unpacked(content):
            self.learn(member)

    def learn_events(self, events: Iterable[Event]) -> None:
        for _, _, window in event_windows(events):
            self._finder.read(window)

    def replace[T](self, value: T, where: str) -> T:
        """The value without what has been learnt. The original is left as it is."""
        return (
            cast(T, self._replaced(value, where)) if self._secrets or self._unread or self._finder.has_read else value
        )

    def replace_file(self, content: bytes, where: str) -> bytes:
        """As `replace`, but a file from which a secret cannot be cut out is replaced whole."""
        if kind := self.packed_secret(content):
            self.report.add(f"{kind} (the whole file)", where)
            return REDACTED
        return self.replace(content, where)

    def packed_secret(self, content: bytes) -> str | None:
        """The kind of the first secret in an archive or a key store."""
        if is_key_store(content):
            return PRIVATE_KEY
        for member in unpacked(content):
            if found := self.secrets_in(member):
                return found[0].kind
            if is_key_store(member):
                return PRIVATE_KEY
        return None

    def mask(self, data: bytes, where: str) -> bytes:
        """As `replace`, but with an asterisk for each byte."""
        return self._replaced_bytes(data, where, keep_length=True)

    def secrets_in(self, data: bytes) -> list[Secret]:
        """Those that `replace` would remove."""
        return [hit.secret for _, window in windows(data) for hit in self._searcher().hits(window)]

    def cuts_in_events(self, events: Iterable[Event], where: str) -> dict[str, list[Cut]]:
        """For `masked_events`: what to remove from the stream of each kind of event.

        All keystrokes go, since nothing tells a password that was typed at a prompt from the rest.
        """
        cuts: dict[str, list[Cut]] = defaultdict(list)
        for kind, offset, window in event_windows(events):
            if kind == "i":
                self.report.add("keystrokes", where)
                cuts[kind].append(Cut(offset, offset + len(window)))
            elif found := self._cuts(window, where, offset):
                cuts[kind] += found
        return {kind: sorted(found, key=lambda cut: cut.start) for kind, found in cuts.items()}

    def _know(self, secrets: Iterable[Secret]) -> None:
        for secret in secrets:
            if self._secrets.setdefault((secret.value, secret.context), secret) is secret:
                self._search = None

    def _catch_up(self) -> None:
        unread, self._unread, self._unread_bytes = self._unread, [], 0
        self._finder.read(b"\n;\n".join(unread))

    def _searcher(self) -> Search:
        if self._unread:
            self._catch_up()
        if self._finder.has_read:
            self._know(self._finder.take())
        self._search = self._search or Search(self._secrets.values())
        return self._search

    def _replaced(self, value: Any, where: str, key: object = None) -> Any:
        if isinstance(value, str):
            lead, data = _lead(key), value.encode(errors="surrogatepass")
            result = self._replaced_bytes(data, where, lead)
            return value if result is data else _decoded(result)
        if isinstance(value, bytes):
            return self._replaced_bytes(value, where)
        if isinstance(value, BaseModel):
            fields = ((name, old, self._replaced(old, where)) for name, old in _text_fields(value))
            changed = {name: new for name, old, new in fields if new is not old}
            return value.model_copy(update=changed) if changed else value
        if isinstance(value, dict):
            items = {self._replaced(name, where): self._replaced(item, where, name) for name, item in value.items()}
            return value if items == value else items
        if isinstance(value, list):
            members = [self._replaced(item, where) for item in value]
            return value if members == value else members
        return value

    def _replaced_bytes(self, data: bytes, where: str, lead: bytes = b"", *, keep_length: bool = False) -> bytes:
        cuts = [cut for at, window in windows(lead + data) for cut in self._cuts(window, where, at, len(lead))]
        return without(data, cuts, keep_length=keep_length or b"\0" in data[:8000]) if cuts else data

    def _cuts(self, window: bytes, where: str, offset: int, lead: int = 0) -> list[Cut]:
        """`offset` is the window's place in its stream, whose first `lead` bytes are only there as context."""
        cuts: list[Cut] = []
        reached = 0
        for hit in sorted(self._searcher().hits(window), key=lambda hit: (hit.offsets[0], -hit.offsets[-1])):
            start, end = hit.offsets[0], hit.offsets[-1] + 1
            if end <= reached or start + offset < lead:
                continue
            if start >= reached and is_own(start, offset, window):
                self.report.add(hit.secret.kind, where)
            reached, shift = end, offset - lead
            cuts += (Cut(at + shift, to + shift, label, keep) for at, to, label, keep in cuts_of(hit, window))
        return cuts


class NoRedactor(Redactor):
    """For --no-redact: it learns nothing, and so replaces nothing."""

    def __init__(self) -> None:
        super().__init__()
        self.report.skipped = True

    def learn(self, value: object) -> None: ...

    def learn_home(self, folder: str) -> None: ...

    def learn_blob(self, store: Store, hash: str) -> None: ...

    def learn_events(self, events: Iterable[Event]) -> None: ...

    def packed_secret(self, content: bytes) -> None: ...

    def cuts_in_events(self, events: Iterable[Event], where: str) -> dict[str, list[Cut]]:
        return {}


def redactor_for(*, redact: bool, extra: Iterable[str]) -> Redactor:
    if redact:
        return Redactor.for_this_machine(extra)
    if list(extra):
        raise UsageError("--redact and --no-redact contradict each other. Give one of them.")
    return NoRedactor()


def _decoded(data: bytes) -> str:
    try:
        return data.decode(errors="surrogatepass")  # as in the name of a file that is not UTF-8
    except UnicodeDecodeError:  # a fragment ended inside a character
        return data.decode(errors="replace")


def _text_fields(model: BaseModel) -> Iterator[tuple[str, Any]]:
    for name, value in model.__dict__.items():
        if value and not isinstance(value, int | float) and name not in _NOT_TEXT:
            yield name, value


def _lead(key: object) -> bytes:
    """A value in a mapping is read after its key, as JSON writes it: the key may be what marks it as secret."""
    return f'{key}":"'.encode(errors="replace") if isinstance(key, str) else b""


def _pieces(value: object, key: object = None) -> Iterator[bytes]:
    if isinstance(value, str):
        lead, data = _lead(key), value.encode(errors="surrogatepass")
        yield lead + data + b'"' if lead else data
    elif isinstance(value, bytes):
        yield value
    elif isinstance(value, BaseModel):
        for _, field in _text_fields(value):
            yield from _pieces(field)
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from _pieces(item, name) if isinstance(item, str) else (*_pieces(name), *_pieces(item))
    elif isinstance(value, list):
        for item in value:
            yield from _pieces(item)
