"""A streamed reply comes a few characters an event, so a secret or a path in it is found only in the joined fragments."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator

Fragments = list[tuple[int, int]]  # where the parts of one text lie

_FRAGMENT = re.compile(
    rb'"(delta|text|content|arguments|partial_json|thinking|reasoning|reasoning_content|refusal)": ?'
    rb'"((?:[^"\\\n]++|\\.)++)"'
)
_CALL = re.compile(rb'"type": ?"(?:tool_use|function_call|custom_tool_call)"|"functionCall"|"tool_calls": ?\[ ?\{')
_EVENT = re.compile(rb"data: ?[\[{]")


class Moved:
    """The workspace's path on a tape, and what it is now, as both are written in JSON."""

    def __init__(self, old: str, new: str) -> None:
        self.old = re.compile(re.escape(json.dumps(old, ensure_ascii=False)[1:-1].encode()) + rb"(?![\w-])")
        self.new = json.dumps(new, ensure_ascii=False)[1:-1].encode()

    def within(self, data: bytes) -> bytes:
        return self.old.sub(lambda _: self.new, data)


def mask_streamed(data: bytes, mask: Callable[[bytes], bytes]) -> bytes:
    """Apply `mask`, which keeps the length, to the streamed texts and to the bytes as they lie."""
    masked = bytearray(mask(data))
    for fragments in _texts(data):
        text = joined(data, fragments)
        if (hidden := mask(text)) != text:
            at = 0
            for start, end in fragments:
                if (part := hidden[at : at + end - start]) != data[start:end]:
                    masked[start:end] = bytes(
                        new if new != old else kept
                        for new, old, kept in zip(part, data[start:end], masked[start:end], strict=True)
                    )
                at += end - start
    return bytes(masked)


def replace_streamed(data: bytes, old: re.Pattern[bytes], new: bytes) -> bytes:
    """Where a match runs over several fragments, the first gets all of `new`."""
    cuts = sorted(cut for fragments in _texts(data) for cut in _cuts(data, fragments, old, new))
    parts, reached = [], 0
    for start, end, replacement in cuts:
        parts += [old.sub(lambda _: new, data[reached:start]), replacement]
        reached = end
    return b"".join([*parts, old.sub(lambda _: new, data[reached:])])


def first_token_at(response: bytes) -> int | None:
    """The offset of the model's first word, thought or tool call, after any events that only open the stream."""
    return min((found.start() for each in (_FRAGMENT, _CALL) if (found := each.search(response))), default=None)


def texts_from(data: bytes, start: int = 0) -> list[Fragments]:
    """The fragments of each field that a model streams."""
    texts: dict[bytes, Fragments] = defaultdict(list)
    for found in _FRAGMENT.finditer(data, start):
        texts[found[1]].append(found.span(2))
    return list(texts.values())


def joined(data: bytes, fragments: Fragments) -> bytes:
    return b"".join(data[start:end] for start, end in fragments)


def _texts(response: bytes) -> list[Fragments]:
    return texts_from(response, first_event.start()) if (first_event := _EVENT.search(response)) else []


def _cuts(data: bytes, fragments: Fragments, old: re.Pattern[bytes], new: bytes) -> Iterator[tuple[int, int, bytes]]:
    matches = [found.span() for found in old.finditer(joined(data, fragments))][::-1]
    at = 0
    for start, end in fragments:
        after = at + end - start
        while matches and matches[-1][0] < after:
            first, last = matches[-1]
            yield start + max(first - at, 0), start + min(last, after) - at, new if first >= at else b""
            if last > after:
                break
            matches.pop()
        at = after
