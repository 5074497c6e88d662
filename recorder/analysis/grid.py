"""Who is good at what: by task and by tag, and the tasks that tell nothing or tell another story."""

import math
import statistics
from collections import defaultdict

from recorder.analysis.contenders import known, mean, pooled_rate
from recorder.analysis.grouping import Attempts, Entry, Field, basis_for, pooled
from recorder.analysis.intervals import Tally
from recorder.analysis.result import Cell, SlowestTask, TagResult, TaskFlag, TaskResult

FEWEST_SESSIONS_TO_FLAG = 4
CONTRARY_Z = -2.326  # one task in a hundred falls below this by chance


def task_results(entries: list[Entry], field: Field) -> list[TaskResult]:
    judges = field.poolable
    contrary = _against_the_suite(judges, field.main)
    rows = []
    for label, task in field.tasks.items():
        attempts = {entry.label: entry.attempts[label] for entry in entries if label in entry.attempts}
        flag = (
            "against_the_suite"
            if label in contrary
            else _saturation([e.attempts[label] for e in judges if label in e.attempts])
        )
        rows.append(
            TaskResult(
                label=label,
                task=str(task.task),
                tags=list(task.tags),
                held_out=task.held_out,
                ranked=task.ranked,
                cells={contender: _cell(each) for contender, each in attempts.items()},
                flag=flag if task.ranked else None,
            )
        )
    return sorted(rows, key=lambda row: (not row.ranked, row.held_out))


def _cell(attempts: Attempts) -> Cell:
    finished = [result for result in attempts.results if result.outcome != "error"]
    times = known(result.duration_s for result in finished)
    return Cell(
        **dict(pooled_rate([attempts])),
        sessions=[result.id for result in attempts.results],
        median_s=statistics.median(times) if times else None,
        mean_cost_usd=mean(known(result.cost_usd for result in finished)),
    )


def _saturation(attempts: list[Attempts]) -> TaskFlag | None:
    judged = [each for each in attempts if each.tallies["outcome"].attempts]
    tally = pooled(judged)
    if len(judged) < 2 or tally.attempts < FEWEST_SESSIONS_TO_FLAG:
        return None
    if tally.passed == 0:
        return "no_one_passes"
    # A task on which some need a correction still tells contenders apart.
    return "everyone_passes" if pooled(judged, "first_try").passed == tally.attempts else None


def _against_the_suite(entries: list[Entry], tasks: list[str]) -> set[str]:
    """The tasks whose passes fall as the contenders' standing on the other tasks rises."""
    basis = basis_for(entries)
    tallies: dict[str, dict[Entry, Tally]] = {}
    leads: defaultdict[Entry, dict[str, float]] = defaultdict(dict)  # over each task's mean
    for task in tasks:
        everyone = {entry: entry.attempts[task].tallies[basis] for entry in entries if task in entry.attempts}
        if len(judged := {entry: tally for entry, tally in everyone.items() if tally.attempts}) > 1:
            tallies[task] = judged
            average = sum(tally.rate for tally in judged.values()) / len(judged)
            for entry, tally in judged.items():
                leads[entry][task] = tally.rate - average
    totals = {entry: sum(by_task.values()) for entry, by_task in leads.items()}
    contrary = set()
    for task, judged in tallies.items():
        standings = [
            ((totals[entry] - leads[entry][task]) / others, tally)
            for entry, tally in judged.items()
            if (others := len(leads[entry]) - 1) >= 2
        ]
        if trend(standings) < CONTRARY_Z:
            contrary.add(task)
    return contrary


def trend(standings: list[tuple[float, Tally]]) -> float:
    """Cochran and Armitage's z for passes rising with the standing."""
    attempts = sum(tally.attempts for _, tally in standings)
    if attempts < 2:
        return 0.0
    rate = sum(tally.passed for _, tally in standings) / attempts
    centre = sum(standing * tally.attempts for standing, tally in standings) / attempts
    spread = sum((standing - centre) ** 2 * tally.attempts for standing, tally in standings)
    variance = rate * (1 - rate) * spread * attempts / (attempts - 1)
    if variance < 1e-12:
        return 0.0
    return sum((standing - centre) * tally.passed for standing, tally in standings) / math.sqrt(variance)


def tag_results(entries: list[Entry], field: Field) -> list[TagResult]:
    tagged: defaultdict[str, list[str]] = defaultdict(list)
    for label in field.main:
        for tag in set(field.tasks[label].tags):
            tagged[tag].append(label)
    return [
        TagResult(
            tag=tag,
            tasks=len(tasks),
            cells={entry.label: pooled_rate(attempts.values()) for entry in entries if (attempts := entry.on(tasks))},
        )
        for tag, tasks in sorted(tagged.items())
    ]


def slowest_task(field: Field) -> SlowestTask | None:
    timed = [
        (result.duration_s, task, entry.label, result.id)
        for entry in field.entries
        for task, attempts in entry.attempts.items()
        for result in attempts.results
        if result.duration_s is not None
    ]
    if not timed:
        return None
    duration_s, task, contender, session = max(timed)
    return SlowestTask(task=task, contender=contender, session=session, duration_s=duration_s)
