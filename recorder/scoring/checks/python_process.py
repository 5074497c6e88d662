"""The confined process in which Python checks run.

Given a folder, it scores the one request there. Otherwise it reads requests from stdin, each in a fork of its own, so
that no call sees what another did and none pays for starting Python.
"""

import gc
import importlib.util
import json
import os
import signal
import sys
import traceback
from pathlib import Path
from typing import Any

from recorder.model.score import Score
from recorder.model.session import Session

MAX_REASON = 4000


def answer(request: bytes) -> bytes:
    """A request is a line of JSON that names the function, then the session's JSON. The answer is one line."""
    header, _, session = request.partition(b"\n")
    call = json.loads(header)
    try:
        function = getattr(_load(call["file"], call["source"]), call["function"])
        reply = {"score": _as_score(function(Session.model_validate_json(session))).model_dump(mode="json")}
    except BaseException as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == call["file"]]
        where = f" at {Path(call['file']).name}:{frames[-1].lineno}" if frames else ""
        reply = {"broke": {"what": f"raised {type(error).__name__}{where}", "detail": str(error)[:MAX_REASON]}}
    return json.dumps(reply).encode() + b"\n"


def _load(file: str, source: str) -> Any:
    spec = importlib.util.spec_from_loader(Path(file).stem, loader=None)
    assert spec is not None
    module = sys.modules.setdefault(f"check_{spec.name}", importlib.util.module_from_spec(spec))
    module.__name__, module.__file__ = f"check_{spec.name}", file
    # The workspace comes last, so that no file of the agent's stands in for a library.
    sys.path[:] = [str(Path(file).parent), *sys.path, os.getcwd()]
    exec(compile(source, file, "exec"), module.__dict__)
    return module


def _as_score(result: object) -> Score:
    match result:
        case Score():
            score = result
        case bool() | int() | float():
            score = Score(value=result)
        case (bool() | int() | float() | None as value, str() as reason):
            score = Score(value=value, reason=reason)
        case dict():
            score = Score.model_validate(result)
        case _:
            raise TypeError(f"it returned {result!r:.80}. Return a bool, a number, (value, reason) or a Score")
    if score.value is not None and not 0 <= score.value <= 1:
        raise ValueError(f"it returned {score.value}. A value is from 0 to 1")
    return Score(value=score.value, reason=score.reason[:MAX_REASON], feedback=score.feedback, flagged=score.flagged)


def _serve() -> None:
    requests, replies = sys.stdin.buffer, os.dup(1)
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    Session.model_rebuild()
    Score.model_rebuild()
    gc.freeze()
    while line := requests.readline():
        timeout_s, size = line.split()
        request = requests.read(int(size))
        reading, writing = os.pipe()
        if not (child := os.fork()):
            signal.setitimer(signal.ITIMER_REAL, float(timeout_s))
            with open(writing, "wb") as pipe:
                pipe.write(answer(request))
            os._exit(0)
        os.close(writing)
        with open(reading, "rb") as pipe:
            reply = pipe.read()
        if status := os.waitpid(child, 0)[1]:
            hung = os.waitstatus_to_exitcode(status) == -signal.SIGALRM
            what = f"did not finish in {float(timeout_s):g} s" if hung else "crashed"
            reply = json.dumps({"broke": {"what": what, "detail": ""}}).encode() + b"\n"
        with open(replies, "wb", closefd=False) as pipe:
            pipe.write(reply)


if __name__ == "__main__":
    if sys.argv[1:]:
        Path(sys.argv[1], "answer").write_bytes(answer(Path(sys.argv[1], "request").read_bytes()))
    else:
        _serve()
