"""Which conversation a request belongs to, and where that stands. Only the request tells, so retries and resumed runs
need no state.
"""

import re
from itertools import takewhile
from typing import NamedTuple

from recorder.traffic.conversation import Message

# CLIs add reminders of their own to a running turn, as user messages in tags or brackets.
_REMINDER = re.compile(r"\s*(<[\w-]+[ >]|\[SYSTEM|System: )")
_SUBTASK = re.compile(r"Carry out part (\d+(?:\.\d+)+) of the script\.")


class Position(NamedTuple):
    turn: int  # from 0
    calls: int  # replies in this turn so far, each with a tool call
    replies: int  # in the whole conversation


def find_position(messages: list[Message]) -> Position:
    turn = calls = replies = 0
    for message in messages:
        if message.role == "assistant":
            replies += 1
            turn, calls = (turn, calls + 1) if message.calls else (turn + 1, 0)
        elif message.role == "user" and calls and not _REMINDER.match(message.text):
            turn, calls = turn + 1, 0  # the turn before was cut off without an answer
    return Position(turn, calls, replies)


def opening(messages: list[Message]) -> tuple[str, ...]:
    """What the conversation was first asked, without the CLI's reminders unless there is nothing else."""
    texts = [message.text for message in takewhile(lambda message: message.role == "user", messages)]
    return tuple([text for text in texts if not _REMINDER.match(text)] or texts)


def subtask_prompt(place: tuple[int, ...]) -> str:
    """The prompt for a sub-agent. `place` leads to the delegating action: its turn, then an index at each depth."""
    return f"Carry out part {'.'.join(str(index + 1) for index in place)} of the script."


def subtask_place(messages: list[Message]) -> tuple[int, ...] | None:
    """The place that this conversation was delegated from; None for the main conversation."""
    for message in messages:
        if message.role != "user":
            break
        if found := _SUBTASK.search(message.text):
            return tuple(int(number) - 1 for number in found[1].split("."))
    return None
