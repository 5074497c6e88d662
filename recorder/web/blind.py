"""Two results of one task, with nothing that says whose they are."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from recorder.model.session import Session
from recorder.store import Store
from recorder.store.ratings import list_ratings
from recorder.store.results import SessionResult, read_results
from recorder.web.diffs import DiffPainter, ShownDiff, read_diffs
from recorder.workspace.history import changes_until
from recorder.workspace.session_diff import agents_work, session_diff

WITHHELD = "[withheld]"
MAX_FILES = 200
# Agents sign their work with their own, their maker's or their model family's name.
_TELLING_NAMES = (
    "anthropic", "claude", "opus", "sonnet", "haiku", "openai", "chatgpt", "codex", "gpt", "gemini", "gemma",
    "opencode", "aider", "cline", "deepseek", "qwen", "kimi", "glm", "grok", "mistral", "devstral", "llama",
)  # fmt: skip


class Result(NamedTuple):
    """All that a voter sees. Tool names, timing and the terminal would each give the agent away."""

    answer: str
    diffs: list[ShownDiff]
    omitted: int


def next_pair(store: Store, rater: str, task: str | None = None) -> tuple[str, str] | None:
    """The IDs of two sessions that this rater has not voted on, from the contenders with the fewest votes between them."""
    results = {result.id: result for result in read_results(store) if _can_be_judged(result, task)}
    votes = [vote for vote in list_ratings(store) if vote.session_id in results and vote.other_id in results]
    done = {frozenset((vote.session_id, vote.other_id)) for vote in votes if vote.rater == rater}
    met = Counter(frozenset(_contender(results[id]) for id in (vote.session_id, str(vote.other_id))) for vote in votes)
    matches = list(_matches(list(results.values())))
    random.shuffle(matches)
    for ones, others in sorted(matches, key=lambda match: met[frozenset(_contender(side[0]) for side in match)]):
        for one in random.sample(ones, len(ones)):
            if unseen := [other for other in others if frozenset((one.id, other.id)) not in done]:
                left, right = random.sample([one.id, random.choice(unseen).id], 2)
                return left, right
    return None


def _can_be_judged(result: SessionResult, task: str | None) -> bool:
    complete = result.status == "finished" and result.outcome != "error" and result.origin not in ("fork", "rerun")
    return complete and result.task is not None and task in (None, result.task)


def _contender(result: SessionResult) -> tuple[str | None, ...]:
    return result.agent, result.model, result.agent_config


def _matches(results: Sequence[SessionResult]) -> Iterator[tuple[list[SessionResult], list[SessionResult]]]:
    """The sessions of each two contenders on the same version of a task. Scripted models meet only each other."""
    tasks: dict[object, dict[object, list[SessionResult]]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        tasks[result.task, result.task_version, result.scripted][_contender(result)].append(result)
    for contenders in tasks.values():
        yield from combinations(contenders.values(), 2)


class Blindfold:
    """Takes both contenders' names out of any text."""

    def __init__(self, sessions: Sequence[Session]) -> None:
        names = set(_TELLING_NAMES)
        for session in sessions:
            model = session.model or ""
            names |= {session.agent, model, model.rpartition("/")[2], session.id, session.short_id}
        # A short name must stand alone, or "pi" would be cut out of "pipe". A version that follows goes with it.
        choices = (
            re.escape(name) if len(name) > 5 else f"(?<![a-z]){re.escape(name)}(?![a-z])"
            for name in sorted(filter(None, names), key=len, reverse=True)
        )
        name = f"(?:{'|'.join(choices)})"
        self._names = re.compile(rf"{name}(?:[ /-](?:{name}|(?:code|cli|v?\d[\d.]*[a-z]?)\b))*".encode(), re.IGNORECASE)

    def text(self, text: str) -> str:
        return self._bytes(text.encode()).decode()

    def _bytes(self, content: bytes) -> bytes:
        return self._names.sub(WITHHELD.encode(), content)

    def result(self, store: Store, session: Session) -> Result:
        answers = [step.text for step in session.steps if step.kind == "text" and not step.subagent]
        # Names go after the lines are compared, or a change from one name to another would vanish.
        painter = DiffPainter(most=MAX_FILES, hide=self._bytes)
        work = agents_work(changes_until(store, session))
        diffs = read_diffs(store, work) if session.setting.snapshots else session_diff(store, session)
        shown = [painter.show(diff) for diff in painter.fitting(diffs)]
        omitted = len(work) - len(shown) if session.setting.snapshots else sum(1 for _ in diffs)
        return Result(self.text(answers[-1]) if answers else "", shown, omitted)

    def prompts(self, sessions: Sequence[Session]) -> list[str]:
        """As the task words them. In a log they carry a variant's additions, and each CLI's way of attaching files."""
        sent = [[turn.prompt for turn in session.turns if not turn.correction] for session in sessions]
        return [self.text(prompt) for prompt in max(sent, key=len) or [sessions[0].prompt or ""]]
