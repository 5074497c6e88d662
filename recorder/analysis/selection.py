"""Which sessions a comparison rests on. Whatever is left out is counted in a note."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from recorder.model.errors import RecorderError
from recorder.model.figures import counted
from recorder.model.session import Contender
from recorder.store.results import SessionResult
lazy from recorder.tasks.loading import find_tasks

VERDICTS = ("passed", "failed")
NAMES_SHOWN = 5


def listed(names: Sequence[str]) -> str:
    rest = len(names) - NAMES_SHOWN
    return ", ".join(names[:NAMES_SHOWN]) + (f" and {rest:,} more" if rest > 0 else "")


def of_tasks(results: list[SessionResult], references: Sequence[str]) -> list[SessionResult]:
    """Each reference is a task's name or, as for `run`, a task's folder or a folder of them."""
    known = {result.task for result in results if result.task}
    wanted: set[str] = set()
    for reference in references:
        names = {reference}
        if reference not in known and reference and Path(reference).is_dir():
            names = {task.name for task in find_tasks([reference])}
        if known and not names & known:
            raise RecorderError(f"No session is of the task {reference!r}. Choose from: {listed(sorted(known))}.")
        wanted |= names
    return [result for result in results if result.task in wanted]


def is_contender(wanted: Contender, agent: str, model: str | None) -> bool:
    """An agent's name alone stands for that agent with any model."""
    return wanted.agent == agent and wanted.model in (None, model)


def of_contenders(results: list[SessionResult], references: Sequence[str]) -> list[SessionResult]:
    known = {(result.agent, result.model) for result in results}
    wanted: set[tuple[str, str | None]] = set()
    for reference in references:
        found = {names for names in known if is_contender(Contender.parse(reference), *names)}
        if known and not found:
            names = sorted(str(Contender(agent=agent, model=model)) for agent, model in known)
            raise RecorderError(f"No session is of the contender {reference!r}. Choose from: {listed(names)}.")
        wanted |= found
    return [result for result in results if (result.agent, result.model) in wanted]


def find_batch(results: list[SessionResult], reference: str) -> str | None:
    """The batch for a unique start of its ID, or for `last` or `previous`. None if no ID starts so."""
    batches = list(dict.fromkeys(result.batch for result in reversed(results) if result.batch))
    reference = reference.strip().lower()
    if reference in ("last", "previous"):
        place = int(reference == "previous")
        if len(batches) <= place:
            raise RecorderError(f"There is no {reference} batch here. Make one with: recorder run")
        return batches[place]
    found = [batch for batch in batches if batch.lower() == reference]
    found = found or [batch for batch in batches if reference and batch.lower().startswith(reference)]
    if len(found) > 1:
        raise RecorderError(f"Several batches' IDs start with {reference!r}: {listed(found)}. Give more characters.")
    return found[0] if found else None


def require_batch(results: list[SessionResult], reference: str) -> str:
    if (batch := find_batch(results, reference)) is None:
        raise RecorderError(
            f"No batch's ID starts with {reference!r}. Give --batch last, or see `batch` in: recorder list --json"
        )
    return batch


def comparable(results: list[SessionResult], notes: list[str], *, include_forks: bool) -> list[SessionResult]:
    kept = []
    left_out: Counter[str] = Counter()
    for result in results:
        if result.status == "running":
            left_out["still running"] += 1
        elif not result.task:
            left_out["with no task"] += 1
        elif result.origin in ("fork", "rerun") and not include_forks:
            left_out["forked or rerun (--include-forks counts them)"] += 1
        else:
            kept.append(result)
    if left_out:
        reasons = [f"{counted(count, 'session')} {reason}" for reason, count in left_out.items()]
        notes.append(f"Left out: {'; '.join(reasons)}.")
    return _with_missing_versions(kept)


def _with_missing_versions(results: list[SessionResult]) -> list[SessionResult]:
    """An error may come before a session's versions are known. It then counts with the newest ones."""
    judged = [result for result in results if result.outcome in VERDICTS]
    versions = {result.task: result.task_version for result in judged}
    checks = {(result.task, result.task_version): result.checks_version for result in judged}
    configs = {(result.agent, result.model): result.agent_config for result in judged}
    filled = []
    for result in results:
        if result.outcome == "error":
            if not result.task_version and (version := versions.get(result.task)):
                result = replace(result, task_version=version)
            if not result.checks_version and (version := checks.get((result.task, result.task_version))):
                result = replace(result, checks_version=version)
            if not result.agent_config and (config := configs.get((result.agent, result.model))):
                result = replace(result, agent_config=config)
        filled.append(result)
    return filled


def newest_versions(results: list[SessionResult], notes: list[str]) -> list[SessionResult]:
    """Of each task, the sessions with the same prompt, files and checks as its newest one that has a verdict."""
    newest = {result.task: result for result in results}
    newest |= {result.task: result for result in results if result.outcome in VERDICTS}
    kept = []
    left_out: defaultdict[str, list[str]] = defaultdict(list)
    for result in results:
        if result.task_version != newest[result.task].task_version:
            left_out["task"].append(str(result.task))
        elif result.checks_version != newest[result.task].checks_version:
            left_out["checks"].append(str(result.task))
        else:
            kept.append(result)
    for what, tasks in left_out.items():
        advice = "`recorder rescore` brings them up to date; " if what == "checks" else ""
        notes.append(
            f"Left out: {counted(len(tasks), 'session')} with another version of the {what} "
            f"({listed(sorted(set(tasks)))}). {advice}--all-versions shows each version apart."
        )
    return kept
