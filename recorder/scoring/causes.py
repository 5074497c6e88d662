"""How a turn ended, by rule. The transcript is believed over the exit status."""

import re
import signal
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, get_args

from recorder.deriving.measures import has_transcript, own_steps
from recorder.model.figures import seconds
from recorder.model.score import Cause, ErrorCause
from recorder.model.session import Session, Turn
from recorder.model.transcript import Step
from recorder.store import Store
from recorder.store.terminal import last_output
from recorder.terminal.text import plain_text

_BY_STATUS: dict[int | None, Cause] = {401: "auth", 402: "auth", 403: "auth", 413: "limit", 429: "rate_limit"}
_CONTEXT_FULL = re.compile(
    r"context.{0,20}(length|window|overflow)|prompt is too long|too many tokens|token limit", re.I
)
_DECLINED = re.compile(r"content.?(filter|policy|management policy)|usage polic|safeguards flagged", re.I)
_BY_WORDS: dict[Cause, re.Pattern[str]] = {
    "auth": re.compile(
        r"(error|status|http|code)\W{1,4}40[13]\b|\bunauthori[sz]ed\b|authentication.?(error|failed)|not logged in"
        r"|(invalid|incorrect|missing|no) (x-)?api.?key|api.?key.{0,20}(invalid|missing|not (set|valid|found))|/login",
        re.I,
    ),
    "rate_limit": re.compile(
        r"(error|status|http|code)\W{1,4}429\b|too many requests|rate.?limit|usage limit|quota|resource.exhausted", re.I
    ),
    "provider": re.compile(
        r"(error|status|http|code)\W{1,4}5\d\d\b|overloaded|internal server error|service unavailable|bad gateway"
        r"|APIConnectionError|ECONNREFUSED|connection (refused|error)",
        re.I,
    ),
}


class Ending(NamedTuple):
    """Why a turn did not end as it should."""

    cause: Cause
    reason: str
    step: int | None = None
    excusable: bool = False  # it is overlooked if the work passes its checks

    @property
    def is_error(self) -> bool:
        return self.cause in get_args(ErrorCause)


def ending_of_session(session: Session) -> Ending | None:
    """For a session whose prompts we did not send. A person may stop at any point, so only a refused request counts."""
    last = next((step for step in reversed(session.steps) if not step.subagent), None)
    return _refusal(last)._replace(excusable=True) if last and last.kind == "error" else None


def ending_of_turn(store: Store, session: Session, turn: Turn) -> Ending | None:
    steps = [step for step in session.steps if step.turn == turn.n]
    main = [step for step in steps if not step.subagent]
    last = main[-1] if main else Step(kind="prompt")
    if turn.stop == "timeout":
        return _timeout(turn, steps)
    if turn.stop and turn.stop != "lingered":
        return Ending(turn.stop, turn.stop_reason or f"It was stopped: {turn.stop}.", last.n or None)
    if last.kind == "error":
        return _refusal(last)
    if denied := _closing_denial(main):
        return Ending("permission", f"The turn ended on a refused permission: {denied.text}", denied.n)
    changed = any(step.files for step in steps)
    if session.measures.cut_off and turn is session.turns[-1]:
        return Ending("limit", "The reply stopped at the model's output limit.", last.n, excusable=changed)
    if turn.stop or last.kind == "text" or not (turn.exit_code or turn.signal):
        return None
    return _bad_exit(store, session, turn, steps, changed)


def _refusal(error: Step) -> Ending:
    status = f" ({error.http_status})" if error.http_status else ""
    reason = f"A request to the model failed{status}: {_brief(error.text)}"
    cause = _BY_STATUS.get(error.http_status)
    if cause is None and _DECLINED.search(error.text):  # some CLIs log this as an error, and others as a reply
        return Ending("agent_crash", f"The model declined: {_brief(error.text)}", error.n, excusable=True)
    if cause is None and _CONTEXT_FULL.search(error.text) and _by_words(error.text) != "rate_limit":
        cause = "limit"  # the agent filled its own context
    if cause is None and (error.http_status or 0) < 500:
        cause = _by_words(error.text)
    return Ending(cause or "provider", reason, error.n)


def _by_words(text: str, prompt: str = "") -> Cause | None:
    """Words that the prompt has too, as in a task about a rate limiter, say nothing."""
    for cause, pattern in _BY_WORDS.items():
        if any(found[0].lower() not in prompt.lower() for found in pattern.finditer(text)):
            return cause
    return None


def _brief(text: str) -> str:
    return " ".join(plain_text(text[:2000]).split())[:300]


def _timeout(turn: Turn, steps: Sequence[Step]) -> Ending:
    """The provider's fault only if the agent spent longer waiting after refused requests than working."""
    end = turn.started_s + (turn.duration_s or 0)
    timed = [(step.started_s, step) for step in steps if step.started_s is not None and step.kind != "prompt"]
    waits = [(until - at, step) for (at, step), (until, _) in pairwise([*timed, (end, None)]) if _is_refusal(step)]
    waited = sum(wait for wait, _ in waits)
    if waits and waited >= end - timed[0][0] - waited and (refused := waits[-1][1]):
        ending = _refusal(refused)
        return ending._replace(reason=f"The time ran out after {seconds(waited)} of waiting. {ending.reason}")
    reason = turn.stop_reason or f"It was still at work after {seconds(turn.duration_s)}."
    return Ending("timeout", reason, steps[-1].n if steps else None)


def _is_refusal(step: Step | None) -> bool:
    return step is not None and step.kind == "error"


def _closing_denial(main: Sequence[Step]) -> Step | None:
    """Of the calls after which the agent said nothing more: the last, or one made together with it."""
    for step in reversed(main):
        if step.kind != "tool" or step.context_tokens != main[-1].context_tokens:
            break
        if step.fault == "denied":
            return step
    return None


def _bad_exit(store: Store, session: Session, turn: Turn, steps: Sequence[Step], changed: bool) -> Ending:
    """Only an agent that has done nothing yet is excused by what it printed, so that work cannot be disowned."""
    until_s = turn.started_s + (turn.duration_s or 0)
    lines = plain_text(last_output(store, session.id, 2000, turn.started_s, until_s)).strip().splitlines()
    said = _brief("\n".join(lines[-4:]))
    how = f"was killed by {_signal_name(turn.signal)}" if turn.signal else f"exited with {turn.exit_code}"
    reason = f"The agent {how}: {said}" if said else f"The agent {how}."
    step = steps[-1].n if steps else None
    if not changed and not (has_transcript(steps) and own_steps(steps)):
        if cause := _by_words(said, "\n".join(each.prompt for each in session.turns[: turn.n])):
            return Ending(cause, reason, step)
        if session.setting.log_format or turn.exit_code in (126, 127) or said.startswith("bwrap: "):
            return Ending("launch", reason, step)
    return Ending("agent_crash", reason, step, excusable=changed)


def _signal_name(number: int) -> str:
    return next((known.name for known in signal.Signals if known == number), f"signal {number}")
