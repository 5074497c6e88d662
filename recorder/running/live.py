"""Follow an agent CLI that a person is using, in the history where it always keeps its conversations.

Other windows may be writing there too, even for the same folder, and most CLIs do not log which process wrote what.
So a conversation counts as this session's if this session's terminal showed it, at the time that its log gives.
"""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from recorder.agents import live_log
from recorder.agents.agent import Agent, Live
from recorder.model.errors import RecorderError
from recorder.model.session import Session
from recorder.model.transcript import NativeLog, Step, Transcript
from recorder.store import Store
from recorder.store.terminal import last_output
from recorder.terminal.text import plain_text

# Screens wrap, decorate and partly redraw a text, so it is looked for in short pieces, by its letters alone.
PIECE_LETTERS = 8
SHOWN_SHARE = 0.7
DISTINCT_LETTERS = 12  # a shorter prompt, such as "go on", could be on any screen
PROMPTS_TRIED = 5
WINDOW_BYTES = 1 << 20


class Evidence(NamedTuple):
    """Strongest first, so that tuples compare."""

    named: bool  # its ID is on the command line or the screen
    prompt: float  # the share of it that was shown
    answer: float
    punctual: float  # the share of the answer that was shown the moment it was logged


class _Candidate(NamedTuple):
    key: str
    log: NativeLog
    transcript: Transcript

    @property
    def prompts(self) -> list[Step]:
        return [step for step in self.transcript.steps if step.kind == "prompt" and not step.subagent]

    @property
    def opening(self) -> str:
        return _letters(self.prompts[0].text) if self.prompts else ""

    @property
    def span(self) -> tuple[float, float]:
        return self.transcript.steps[0].started_s or 0, self.transcript.steps[-1].ended_s or 0


class LiveLog:
    """Marks the session as the agent's. Start the CLI with `env`, poll `read`, and call `finish` when it has ended."""

    def __init__(self, store: Store, session: Session, agent: Agent, folder: Path, state: Path) -> None:
        self._store, self._session, self._agent = store, session, agent
        self._live = Live(folder, session.started_at.timestamp(), state)
        self._command_line = _letters(" ".join(session.setting.command))
        self._format = agent.log_format or agent.name
        self._parsed: dict[str, _Candidate] = {}
        self._stored: NativeLog = {}
        self._in_doubt = False
        self.env = agent.begin_live(self._live)
        session.setting.log_format, session.setting.housekeeping = live_log.LOG_FORMAT, list(agent.housekeeping)

    def read(self) -> NativeLog:
        ours = {each.key: each.log for each in self._ours(self._candidates())}
        if ours or self._stored:
            # An early guess may turn out wrong; what was stored of it is emptied.
            self._stored = dict.fromkeys(self._stored, b"") | live_log.pack(self._format, self._live.since, ours)
        return self._stored

    def finish(self) -> None:
        session, name = self._session, self._agent.name
        # What an early guess filled in is derived again.
        session.prompt = session.model = session.native_id = None
        if not live_log.parse(self.read()).steps:
            session.notes.append(f"No conversation of {name} belongs to this recording, so it has no steps of its own.")
        elif self._in_doubt:
            session.notes.append(f"Another {name} here had the same conversation at once; the steps may be that one's.")
        with suppress(RecorderError):
            session.agent_config = self._agent.fingerprint(scripted=False)

    def _candidates(self) -> list[_Candidate]:
        earlier, self._parsed = self._parsed, {}
        for key, log in self._agent.live_conversations(self._live).items():
            if key in earlier and earlier[key].log == log:
                self._parsed[key] = earlier[key]
            else:
                self._parsed[key] = _Candidate(key, log, live_log.parse_since(self._format, log, self._live.since))
        return [each for each in self._parsed.values() if each.transcript.steps]

    def _ours(self, candidates: list[_Candidate]) -> list[_Candidate]:
        if self._agent.live_log_is_own:
            return candidates
        evidence = {each.key: self._evidence(each) for each in candidates}
        ranked = sorted(candidates, key=lambda each: evidence[each.key], reverse=True)
        shown = [each for each in ranked if evidence[each.key].named or evidence[each.key].prompt >= SHOWN_SHARE]
        # A prompt that was piped in never shows, but its answer does.
        shown = shown or [each for each in ranked if evidence[each.key].answer >= SHOWN_SHARE][:1]
        ours: list[_Candidate] = []
        self._in_doubt = False
        for each in shown:
            rival = next((kept for kept in ours if self._are_rivals(kept, each)), None)
            if rival is None or evidence[each.key].named:
                ours.append(each)
            elif evidence[rival.key] == evidence[each.key]:
                self._in_doubt = True
        return ours

    def _are_rivals(self, one: _Candidate, other: _Candidate) -> bool:
        """Both would explain the same words, so only one of them is ours."""
        at_once = one.span[0] <= other.span[1] and other.span[0] <= one.span[1]
        alike = _share(other.opening, one.opening) >= SHOWN_SHARE
        return alike and (at_once or _share(other.opening, self._command_line) >= SHOWN_SHARE)

    def _evidence(self, candidate: _Candidate) -> Evidence:
        steps = candidate.transcript.steps
        last = next((step for step in reversed(steps) if step.kind in ("text", "error") and not step.subagent), None)
        said = _letters(last.text) if last else ""
        answer = _share(said, self._screen(last, before_s=60, after_s=5)) if last else 0
        punctual = _share(said, self._screen(last, before_s=0.1, after_s=0.3)) if last else 0
        ending = self._screen_between(0, float("inf"), 4096)  # where CLIs say how to resume
        prompt, identity = 0.0, _letters(candidate.transcript.native_id or "")
        named = bool(identity) and identity in ending + self._command_line
        for step in candidate.prompts[:PROMPTS_TRIED]:
            asked, screen = _letters(step.text), self._screen(step, before_s=5, after_s=5) + self._command_line
            named = named or (bool(identity) and identity in screen)
            if len(asked) >= DISTINCT_LETTERS or answer >= SHOWN_SHARE:
                prompt = max(prompt, _share(asked, screen))
            if prompt == 1:
                break
        return Evidence(named, prompt, answer, punctual)

    def _screen(self, step: Step, before_s: float, after_s: float) -> str:
        since = self._live.since
        began, ended = (step.started_s or since) - since, (step.ended_s or since) - since
        return self._screen_between(began - before_s, ended + after_s, WINDOW_BYTES)

    def _screen_between(self, since_s: float, until_s: float, size: int) -> str:
        return _letters(plain_text(last_output(self._store, self._session.id, size, since_s, until_s)))


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text)


def _share(text: str, screen: str) -> float:
    """How much of the text's beginning is on the screen."""
    starts = range(min(len(text), 400) - PIECE_LETTERS + 1) or range(bool(text))
    return sum(text[start : start + PIECE_LETTERS] in screen for start in starts) / max(len(starts), 1)
