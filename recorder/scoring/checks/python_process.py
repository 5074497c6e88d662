"""The confined process in which Python checks run.

Given a folder, it scores the one request there. Otherwise it reads requests from stdin. Each check gets a fork of its
own, so that none sees what another did and none pays for starting Python, and each call gets a fresh module.
"""

import gc
import importlib.util
import json
import os
import signal
import sys
import traceback
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

from recorder.model.score import Score
from recorder.model.session import Session

MAX_REASON = 4000
KEPT_FORKS = 16
_LIBRARIES = list(sys.path)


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
    module = sys.modules[f"check_{spec.name}"] = importlib.util.module_from_spec(spec)
    module.__name__, module.__file__ = f"check_{spec.name}", file
    # The workspace comes last, so that no file of the agent's stands in for a library.
    sys.path[:] = [str(Path(file).parent), *_LIBRARIES, os.getcwd()]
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


class _Fork:
    """Answers the requests of one check until it hangs or crashes."""

    def __init__(self) -> None:
        self._ours, theirs = Pipe()
        self._pid = os.fork()
        if not self._pid:
            try:
                self._ours.close()
                while True:
                    theirs.send_bytes(answer(theirs.recv_bytes()))
            finally:
                os._exit(0)
        theirs.close()

    def ask(self, request: bytes, timeout_s: float) -> bytes:
        """Raises TimeoutError, or EOFError or another OSError for a crash."""
        self._ours.send_bytes(request)
        if not self._ours.poll(timeout_s):
            raise TimeoutError
        return self._ours.recv_bytes()

    def end(self) -> None:
        os.kill(self._pid, signal.SIGKILL)
        os.waitpid(self._pid, 0)
        self._ours.close()


def _serve() -> None:
    requests, replies = sys.stdin.buffer, os.dup(1)
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    Session.model_rebuild()
    Score.model_rebuild()
    gc.freeze()
    forks: dict[bytes, _Fork] = {}  # by the request's first line
    while line := requests.readline():
        timeout_s, size = line.split()
        request = requests.read(int(size))
        if (check := request.partition(b"\n")[0]) not in forks:
            if len(forks) == KEPT_FORKS:
                forks.pop(next(iter(forks))).end()
            forks[check] = _Fork()
        try:
            reply = forks[check].ask(request, float(timeout_s))
        except (EOFError, OSError) as error:
            forks.pop(check).end()
            what = f"did not finish in {float(timeout_s):g} s" if isinstance(error, TimeoutError) else "crashed"
            reply = json.dumps({"broke": {"what": what, "detail": ""}}).encode() + b"\n"
        with open(replies, "wb", closefd=False) as pipe:
            pipe.write(reply)


if __name__ == "__main__":
    if sys.argv[1:]:
        Path(sys.argv[1], "answer").write_bytes(answer(Path(sys.argv[1], "request").read_bytes()))
    else:
        _serve()
