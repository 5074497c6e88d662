"""Let a CLI carry on a conversation that it never had: its own opening is swapped for the history in every request.

Nothing of the history is run or asked for again, and the CLI's log and usage hold only what comes after it.
"""

import json
import secrets
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any

from recorder.model.script import Action
from recorder.traffic.conversation import Json, ModelRequest, Reply
from recorder.traffic.position import find_position, opening
from recorder.traffic.protocols.lookup import Wire, model_request, wire_for
from recorder.traffic.server import HttpRequest, HttpResponse, Responder
from recorder.traffic.tools import Toolbox

_CALLS = ("function", "tool_use", "function_call", "custom_tool_call")
_RESULTS = ("tool_result", "function_call_output", "custom_tool_call_output")


class Splicer:
    """`history` gives the entries in the wire protocol that the CLI turns out to speak.

    With `new_prompt` the CLI's opening follows the history; without, the model carries on in the middle of a turn.
    First, the CLI is made to read the files in `reread`, unseen by the model: some edit no file unread.
    """

    def __init__(
        self,
        respond: Responder,
        history: Callable[[Wire], list[Json]],
        cwd: Path,
        reread: Sequence[str],
        *,
        new_prompt: bool,
    ) -> None:
        self._respond, self._history, self._cwd, self._reread = respond, history, cwd, reread
        self._new_prompt = new_prompt
        self._opening: tuple[str, ...] | None = None
        self._lock = threading.Lock()

    def __call__(self, sent: HttpRequest) -> HttpResponse:
        data, wire = sent.decoded_body(), wire_for(sent.path)
        request = model_request(sent.path, data)
        if not (wire and request and self._is_main(request)):
            return self._respond(sent)
        if (replies := find_position(request.messages).replies) < len(self._reread):
            call = Toolbox(request.tools, self._cwd, self._cwd).call_for(Action(read=self._reread[replies]))
            return wire.write_reply(request, Reply(secrets.token_hex(8), call=call))
        body = json.loads(data)
        entries, history = body[wire.HISTORY], self._history(wire)
        own = entries[len(instructions(entries)) : reply_start(entries, 0)] if self._new_prompt else []
        own += entries[reply_start(entries, len(self._reread)) :]
        if own:  # a provider allows only so many marks for its cache, and the CLI moves them to the latest entries
            history = _without_cache_marks(history)
        body[wire.HISTORY] = [*instructions(entries), *history, *own]
        headers = {name: value for name, value in sent.headers.items() if name != "content-encoding"}
        return self._respond(replace(sent, headers=headers, body=json.dumps(body, separators=(",", ":")).encode()))

    def _is_main(self, request: ModelRequest) -> bool:
        """Sub-agents and titles open otherwise, and so does a conversation once the CLI has summarised it."""
        with self._lock:
            if self._opening is None and request.tools:
                self._opening = opening(request.messages)
        has_begun = request.tools or any(message.role == "assistant" for message in request.messages)
        return bool(has_begun) and opening(request.messages) == self._opening


def instructions(entries: list[Json]) -> list[Json]:
    """Some protocols put the system prompt and the tools in the same list, before the first prompt."""
    return list(takewhile(lambda entry: entry.get("role") != "user", entries))


def history_in(wire: Wire, request: bytes) -> list[Json]:
    entries: list[Json] = json.loads(request)[wire.HISTORY]
    return entries[len(instructions(entries)) :]


def is_models(entry: Json) -> bool:
    if "role" in entry:
        return entry["role"] in ("assistant", "model")
    return entry.get("type") == "reasoning" or entry.get("type", "").endswith("_call")


def reply_start(entries: list[Json], reply: int) -> int:
    """The index at which a reply begins, counting replies from 0 or, if negative, from the end; else the length."""
    starts = [n for n, entry in enumerate(entries) if is_models(entry) and not (n and is_models(entries[n - 1]))]
    return starts[reply] if -len(starts) <= reply < len(starts) else len(entries)


def without_last_calls(entries: list[Json], later: int) -> list[Json]:
    """A reply and its results, as if it had not made the last `later` of its calls."""
    calls = [part for part in _parts(entries) if part.get("type") in _CALLS or "functionCall" in part]
    count = len(calls) - later
    results = [
        part
        for part in _parts(entries)
        if part.get("type") in _RESULTS or part.get("role") == "tool" or "functionResponse" in part
    ]
    kept = {call.get("call_id") or call.get("id") for call in calls[:count]}
    dropped = calls[count:]
    for index, result in enumerate(results):  # results may come in any order, except where they have no IDs
        call_id = result.get("call_id") or result.get("tool_use_id") or result.get("tool_call_id")
        if call_id not in kept if call_id else index >= count:
            dropped.append(result)
    return _without(entries, {id(part) for part in dropped})


def _parts(entries: list[Json]) -> list[Json]:
    """The entries, and the blocks directly within them."""
    lists = (
        [entry, *(part for value in entry.values() if isinstance(value, list) for part in value)] for entry in entries
    )
    return [part for parts in lists for part in parts if isinstance(part, dict)]


def _without(entries: list[Json], dropped: set[int]) -> list[Json]:
    def kept(value: Any) -> Any:
        return [part for part in value if id(part) not in dropped] if isinstance(value, list) else value

    trimmed = ({key: kept(value) for key, value in entry.items()} for entry in kept(entries))
    return [entry for entry in trimmed if entry.get("parts") != [] and (entry.get("content") != [] or is_models(entry))]


def _without_cache_marks(entries: list[Json]) -> list[Json]:
    copy: list[Json] = json.loads(json.dumps(entries))
    for part in _parts(copy):
        part.pop("cache_control", None)
    return copy
