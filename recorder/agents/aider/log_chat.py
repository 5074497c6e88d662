"""The Markdown of Aider's chat history: `####` marks what the person typed, and `>` what Aider itself printed."""

import hashlib
import re
from collections.abc import Iterator
from datetime import datetime
from itertools import groupby
from operator import itemgetter

from recorder.agents.parsing.values import unix_time

START = "# aider chat started at "
_STARTS = re.compile(f"^(?={START})", re.MULTILINE)
_RESTORED = "> Restored previous conversation history."


def split_chats(history: str) -> list[str]:
    """One file holds every chat in a folder. A chat that restored the one before continues it."""
    chats: list[list[str]] = []
    for chat in _STARTS.split(history)[1:]:
        if not (chats and _RESTORED in chat):
            chats.append([])
        chats[-1].append(chat)
    return ["".join(parts) for parts in chats]


def chat_id(chat: str) -> str | None:
    """Aider gives a chat no ID, so one is made from its start and the first thing typed."""
    started = next((text for kind, text in entries(chat) if kind == "start"), None)
    typed = next((text for kind, text in entries(chat) if kind == "prompt"), "")
    return started and f"{started} {hashlib.sha256(''.join(typed.split()).encode()).hexdigest()[:8]}"


def chat_start(text: str) -> float | None:
    """It names no time zone, so it is read in ours."""
    try:
        return unix_time(datetime.fromisoformat(text).timestamp())
    except ValueError, OverflowError:
        return None


def entries(chat: str) -> Iterator[tuple[str, str]]:
    """Each "start", "prompt", "reply" and "output", with its text."""
    for (kind, _), lines in groupby(_classified(chat.replace("\r\n", "\n")), key=itemgetter(0, 1)):
        if text := "\n".join(line for _, _, line in lines).strip():
            yield kind, text


def _classified(chat: str) -> Iterator[tuple[str, int, str]]:
    """Each line's kind, a number that the lines of one entry share, and its text."""
    # Aider ends its own lines with two spaces, which tells them from a reply's headings and quotes unless trimmed.
    ending = "  " if "  \n> " in chat or re.search(r"^(?:####|>) .*  $", chat, re.MULTILINE) else ""
    kind, number, unended = "", 0, False
    for line in chat.split("\n"):
        ended = line.endswith(ending)
        if line.startswith(START):
            kind, number, text = "start", number + 1, line.removeprefix(START)
        elif unended:
            text = line
        elif line.startswith("#### ") and ended:
            kind, text = "prompt", line[5:].removesuffix(ending)
        elif line[:2] in ("> ", ">") and (ended or kind == "output" or line.startswith("> Tokens: ")):
            kind, number, text = "output", number + 1, line[2:]
        else:
            kind, text = "reply", line
        unended = kind == "output" and not ended
        yield kind, number, text
