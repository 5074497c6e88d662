"""A model that plays a script, so that a real CLI runs with no key and no network."""

import json
import math
import secrets
import threading
from dataclasses import asdict, replace
from pathlib import Path

from recorder.model.script import Script
from recorder.model.transcript import Usage, total_usage
from recorder.traffic.conversation import Reply
from recorder.traffic.playing import next_move
from recorder.traffic.protocols.encoding import json_response
from recorder.traffic.protocols.lookup import wire_for
from recorder.traffic.server import HttpRequest, HttpResponse


class ScriptedModel:
    """`cwd` is where the agent sees its files. `workspace` is where we can read them, if that is elsewhere: edit formats
    that work on whole lines need the rest of a line that a script changes in part.
    """

    def __init__(self, script: Script, cwd: Path, workspace: Path | None = None) -> None:
        self._script, self._cwd, self._workspace = script, cwd, workspace or cwd
        self._reported: list[Usage] = []
        self._closed = threading.Event()

    def close(self) -> None:
        self._closed.set()

    @property
    def usage(self) -> Usage:
        """The tokens that all replies so far have reported."""
        return total_usage(self._reported)

    def __call__(self, sent: HttpRequest) -> HttpResponse:
        if not (wire := wire_for(sent.path)) or sent.method != "POST":
            return json_response({"error": {"message": "A scripted model only writes replies."}}, 404)
        try:
            request = wire.read_request(sent.path, json.loads(sent.decoded_body()))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            return json_response(wire.error_body(400, f"The scripted model cannot read this request: {error!r}"), 400)
        action, call, tokens = next_move(self._script, request, self._cwd, self._workspace)
        self._closed.wait(action.delay_s)
        if action.status:
            wait_ms = action.retry_after_ms
            headers = {"retry-after-ms": str(wait_ms), "retry-after": str(math.ceil(wait_ms / 1000))}
            body = wire.error_body(action.status, action.say or f"The script answers with HTTP {action.status}.")
            return json_response(body, action.status, headers)
        if request.protocol == "messages":  # it has one figure for both
            tokens = replace(tokens, output=tokens.completion, reasoning=0)
        self._reported.append(Usage(**asdict(tokens), cache_write=0))
        return wire.write_reply(
            request, Reply(secrets.token_hex(8), action.say or "", action.think or "", call, tokens)
        )
