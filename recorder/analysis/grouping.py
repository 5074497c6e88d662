"""Sessions sorted by contender and by task, each with a label that tells it from the others."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from recorder.analysis.intervals import Tally
from recorder.analysis.result import Basis
from recorder.model.session import Contender
from recorder.store.results import SessionResult


class Attempts:
    """One contender's sessions on one task, oldest first."""

    __slots__ = ("errors", "results", "tallies", "with_errors")

    def __init__(self, results: list[SessionResult]) -> None:
        self.results = results
        outcomes = [result.outcome for result in results]
        passed, self.errors = outcomes.count("passed"), outcomes.count("error")
        judged = passed + outcomes.count("failed")
        first_tries = sum([result.first_try for result in results if result.outcome == "passed"])
        self.tallies: dict[Basis, Tally] = {"outcome": Tally(passed, judged), "first_try": Tally(first_tries, judged)}
        self.with_errors = self.tallies  # with errors counted as failures
        if self.errors:
            self.with_errors = {basis: Tally(n, judged + self.errors) for basis, (n, _) in self.tallies.items()}


class Identity(NamedTuple):
    agent: str
    model: str | None
    scripted: bool
    config: str | None
    batch: str | None  # only where one batch is set against another


@dataclass(eq=False)
class Entry:
    """A contender in one configuration, with its attempts by task label."""

    label: str
    identity: Identity
    correctable: bool
    attempts: dict[str, Attempts]

    def on(self, tasks: Iterable[str]) -> dict[str, Attempts]:
        return {task: self.attempts[task] for task in tasks if task in self.attempts}


@dataclass
class Field:
    """Who and what is being compared. Entries are in the order of their newest sessions."""

    entries: list[Entry]
    tasks: dict[str, SessionResult]  # by label: the task's newest session, whose tags and marks hold for all
    main: list[str]  # the tasks that the ranking rests on
    held_out: list[str]

    @property
    def poolable(self) -> list[Entry]:
        """For findings that rest on all contenders at once, which must not mix scripted models with real ones."""
        real = [entry for entry in self.entries if not entry.identity.scripted]
        return real if len(real) > 1 else [entry for entry in self.entries if entry.identity.scripted]


def basis_for(entries: Iterable[Entry]) -> Basis:
    return "outcome" if all(entry.correctable for entry in entries) else "first_try"


def pooled(attempts: Iterable[Attempts], basis: Basis = "outcome") -> Tally:
    tallies = [each.tallies[basis] for each in attempts]
    return Tally(sum(tally.passed for tally in tallies), sum(tally.attempts for tally in tallies))


def group(results: list[SessionResult], *, by_batch: bool) -> Field:
    newest = {(result.task, result.task_version, result.checks_version): result for result in results}
    task_labels = _labels({key: (str(key[0]), [f"@{_short(key[1])}", f"checks {_short(key[2])}"]) for key in newest})
    sessions: dict[tuple[object, ...], defaultdict[str, list[SessionResult]]] = {}
    for result in results:
        key = (result.agent, result.model, result.scripted, result.agent_config, result.batch if by_batch else None)
        sessions[key] = by_task = sessions.pop(key, None) or defaultdict(list)
        by_task[task_labels[result.task, result.task_version, result.checks_version]].append(result)
    identities = [Identity._make(key) for key in sessions]
    labels = _labels({identity: _name_parts(identity) for identity in identities})
    entries = [
        Entry(
            labels[identity],
            identity,
            all(result.correctable for each in by_task.values() for result in each),
            {task: Attempts(each) for task, each in by_task.items()},
        )
        for identity, by_task in zip(identities, sessions.values(), strict=True)
    ]
    tasks = dict(sorted((task_labels[key], result) for key, result in newest.items()))
    main = [label for label, task in tasks.items() if task.ranked and not task.held_out]
    held_out = [label for label, task in tasks.items() if task.ranked and task.held_out]
    return Field(entries, tasks, main, held_out) if main else Field(entries, tasks, held_out, [])


def _name_parts(identity: Identity) -> tuple[str, list[str]]:
    kind = "(scripted)" if identity.scripted else "(real)"
    name = str(Contender(agent=identity.agent, model=identity.model))
    return name, [f"@{_short(identity.batch)}", kind, f"#{_short(identity.config)}"]


def _short(fingerprint: str | None) -> str:
    return (fingerprint or "none")[:8]


def _labels[Key: tuple[object, ...]](parts: Mapping[Key, tuple[str, Sequence[str]]]) -> dict[Key, str]:
    """Each name, followed by those of its qualifiers that differ among its namesakes."""
    variety: defaultdict[tuple[str, int], set[str]] = defaultdict(set)
    for name, qualifiers in parts.values():
        for place, qualifier in enumerate(qualifiers):
            variety[name, place].add(qualifier)
    labels = {}
    seen: Counter[str] = Counter()
    for key, (name, qualifiers) in parts.items():
        label = " ".join([name, *(each for place, each in enumerate(qualifiers) if len(variety[name, place]) > 1)])
        seen[label] += 1
        labels[key] = label if seen[label] == 1 else f"{label} ({seen[label]})"
    return labels
