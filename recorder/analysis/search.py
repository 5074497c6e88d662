"""Find text in prompts, answers, tool calls and diffs."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import Literal

from recorder.model.base import Model
from recorder.model.errors import RecorderError, UsageError
from recorder.model.transcript import StepKind
from recorder.store import Store
from recorder.store.changes import read_changes
from recorder.store.search import StepText, steps_with_fragment, steps_with_phrase, update_index
from recorder.store.sessions import load_session
from recorder.workspace.diff import file_diff
from recorder.workspace.session_diff import work_by_step

Place = Literal["text", "diff", "arguments", "output"]

MAX_QUERY = 2000
_CONTEXT = 60
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")  # scripts that join their words


class Hit(Model):
    session: str
    step: int
    kind: StepKind
    tool: str | None
    task: str | None
    agent: str
    model: str | None
    place: Place
    snippet: str  # one line around the match
    match: tuple[int, int]  # where it lies in the snippet


def search(store: Store, text: str, *, limit: int | None = 20, within_words: bool = False) -> list[Hit]:
    """The steps that hold `text`, newest first. Case and the width of spaces do not matter; nothing is syntax.

    A match begins at the start of a word. `within_words` lifts that, at the price of reading every step.
    """
    words = text.replace("\0", " ").encode(errors="replace").decode().split()
    if not words or len(text) > MAX_QUERY:
        raise UsageError(f"The text to search for is {'too long' if words else 'empty'}. Give a word or a phrase.")
    phrase = " ".join(words)
    finder = _Finder(store, words, within_words or bool(_UNSPACED.search(phrase)))
    # SQL's LIKE ignores the case of ASCII letters only.
    fragment = max("".join(c if _same_in_like(c) else " " for c in phrase).split(), key=len, default="")
    one_letter = len(phrase) == 1 and phrase.isascii()  # it is in the newest steps, and in most of the index
    if finder.within_words or one_letter or not any(c.isalnum() for c in phrase):
        candidates = steps_with_fragment(store, fragment)
    else:
        with suppress(RecorderError):  # a read-only store is searched without what the index lacks
            update_index(store, finder.all_words)
        candidates = steps_with_phrase(store, phrase, fragment)
    return list(islice(filter(None, map(finder.hit, candidates)), limit))


def _same_in_like(character: str) -> bool:
    return character.isalnum() and (character.isascii() or character.lower() == character.upper())


class _Finder:
    def __init__(self, store: Store, words: list[str], within_words: bool) -> None:
        self.store = store
        self.within_words = within_words
        start = "" if within_words or not words[0][0].isalnum() else r"(?<![^\W_])"
        self.pattern = re.compile(start + r"\s+".join(map(re.escape, words)), re.IGNORECASE)
        # Steps come session by session.
        self.work = lru_cache(1)(lambda session_id: work_by_step(read_changes(store, session_id)))
        self.session = lru_cache(1)(lambda session_id: load_session(store, session_id, steps=False))

    def places(self, step: StepText) -> Iterator[tuple[Place, str]]:
        yield "text", step.text
        if step.has_snapshots:
            yield "diff", self._diff(step)
        yield "arguments", step.arguments
        yield "output", step.output or ""

    def _diff(self, step: StepText) -> str:
        lines = []
        for change in self.work(step.session_id).get(step.n, []):
            diff = file_diff(self.store, change)
            lines.append(diff.path)
            lines += (line.text for hunk in diff.hunks for line in hunk.lines if line.sign != " ")
        return "\n".join(lines)

    def all_words(self, step: StepText) -> str:
        return "\n".join(text for _, text in self.places(step))

    def hit(self, step: StepText) -> Hit | None:
        for place, text in self.places(step):
            if found := self.pattern.search(text):
                start, end = found.span()
                before, match, after = (
                    re.sub(r"\s+", " ", part)
                    for part in (
                        text[max(start - _CONTEXT, 0) : start].lstrip(),
                        found[0],
                        text[end : end + _CONTEXT].rstrip(),
                    )
                )
                before = "…" * (start > _CONTEXT) + before
                session = self.session(step.session_id)
                return Hit(
                    session=session.id,
                    step=step.n,
                    kind=step.kind,
                    tool=step.tool,
                    task=session.task,
                    agent=session.agent,
                    model=session.model,
                    place=place,
                    snippet=before + match + after + "…" * (end + _CONTEXT < len(text)),
                    match=(len(before), len(before) + len(match)),
                )
        return None
