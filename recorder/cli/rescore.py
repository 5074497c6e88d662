import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated

import typer
lazy from rich.console import Console
lazy from rich.progress import MofNCompleteColumn, Progress

from recorder.cli.common import AsJson, Db, NoSandbox, Trust, new_app, note, open_store, print_sessions_json
from recorder.model.figures import counted
from recorder.scoring.rescoring import Flip, Rescoring
from recorder.scoring.rescoring import rescore as rescore_sessions
lazy from recorder.cli.style import one_line, paint, table, verdict
lazy from recorder.running.remote_rescoring import rescoring_executor

app = new_app()
MOST_LISTED = 30


@app.command()
def rescore(
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="Default: all, or the task's.")] = None,
    task: Annotated[Path | None, typer.Option(metavar="DIR", help="Take the checks from this task.")] = None,
    check: Annotated[str | None, typer.Option(metavar="CMD", help="Add one score: exit status 0 passes.")] = None,
    setup: Annotated[
        str | None, typer.Option(metavar="CMD", help="Rebuild a recorded session's ignored files before each check.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Run every check, reusing no result.")] = False,
    online: Annotated[bool, typer.Option("--online", help="Let a judge call its model.")] = False,
    trust: Trust = False,
    no_sandbox: NoSandbox = False,
    jobs: Annotated[int | None, typer.Option("--jobs", "-j", min=1, help="Default: one for each core.")] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="URL", help="Run on the workers of this Dask scheduler.")
    ] = None,
    as_json: AsJson = False,
    db: Db = None,
) -> None:
    """Score stored sessions again, with no agent and no network."""
    with open_store(db) as store, _progress_bar() as report, ExitStack() as resources:
        executor = None
        if scheduler:
            executor = resources.enter_context(rescoring_executor(store, scheduler))
        result = rescore_sessions(
            store,
            ids or (),
            task=task,
            check=check,
            setup=setup,
            force=force,
            online=online,
            trust=trust,
            no_sandbox=no_sandbox,
            jobs=jobs,
            executor=executor,
            report=report,
        )
    _note_by_reason("Skipped", ((each.reason, each.id) for each in result.skipped))
    not_run = ((f"{name}: {why}", id) for id, checks in result.not_run.items() for name, why in checks.items())
    _note_by_reason("A check could not run on", not_run)
    if redacted := sum(bool(session.redacted_files) for session in result.sessions):
        note(f"{counted(redacted, 'session')} had secrets removed from files; the author's verdict stands there.")
    if as_json:
        print_sessions_json(result.sessions)
    elif result.sessions:
        print(rescoring_text(result))
    elif not result.skipped:
        note("No sessions yet. Try: recorder demo")


@contextmanager
def _progress_bar() -> Iterator[Callable[[int, int], None]]:
    with ExitStack() as shown:
        bars: list[Progress] = []

        def report(done: int, total: int) -> None:
            if not bars and sys.stderr.isatty():  # only now, since its thread must not be running when workers fork
                bars.append(shown.enter_context(_new_bar(total)))
            for bar in bars:
                bar.update(bar.task_ids[0], completed=done)

        yield report


def _new_bar(total: int) -> Progress:
    bar = Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True), transient=True)
    bar.add_task("Rescoring", total=total)
    return bar


def _note_by_reason(what: str, reasons: Iterable[tuple[str, str]]) -> None:
    grouped = defaultdict(list)
    for reason, id in reasons:
        grouped[reason].append(id[:8])
    for reason, ids in grouped.items():
        note(f"{what} {counted(len(ids), 'session')} ({', '.join(ids[:3])}{', ...' * (len(ids) > 3)}). {reason}")


def rescoring_text(result: Rescoring) -> str:
    flips = {flip.session.id: flip for flip in result.flips}
    few = len(result.sessions) <= MOST_LISTED
    listed = result.sessions if few else [flip.session for flip in result.flips[:MOST_LISTED]]
    rows = [
        [
            paint(session.short_id, "cyan"),
            one_line(session.task or session.prompt or " ".join(session.setting.command), 32),
            one_line(str(session.contender), 48),
            verdict(session),
            *([_word(session.scores[result.added].value)] if result.added else []),
            paint(_flipped(flips[session.id]), bold=True) if session.id in flips else "",
        ]
        for session in listed
    ]
    headers = ["ID", "Task", "Contender", "Outcome", *(["New check"] if result.added else []), "Flipped"]
    lines = [table(headers, rows), ""] if rows else []

    values: dict[str, Counter[str]] = defaultdict(Counter)
    reasons: dict[str, str] = {}
    for session in result.sessions:
        for name, score in session.scores.items():
            if result.added in (None, name):
                values[name][_word(score.value)] += 1
                if score.value is None and not score.skipped:
                    reasons.setdefault(name, score.reason)
    if len(values) <= MOST_LISTED:
        lines += [f"{one_line(name, 80)}: {_counts(counts)}" for name, counts in values.items()]
    lines += [paint(f"{name} broke: {one_line(reason, 300)}", "yellow") for name, reason in reasons.items()]
    outcomes = sum(flip.outcome_before != flip.session.outcome for flip in result.flips)
    more = "" if few or len(flips) <= MOST_LISTED else f" The first {MOST_LISTED} changes are listed."
    lines.append(f"Rescored {counted(len(result.sessions), 'session')}; {counted(outcomes, 'outcome')} flipped.{more}")
    return "\n".join(lines)


def _word(value: float | None) -> str:
    return "no verdict" if value is None else "passed" if value >= 1 else "failed"


def _counts(counts: Counter[str]) -> str:
    return ", ".join(f"{counts[word]:,} {word}" for word in ("passed", "failed", "no verdict") if counts[word])


def _flipped(flip: Flip) -> str:
    def shown(value: float | None) -> str:
        return _word(value) if value in (None, 0, 1) else f"{value:.2f}"

    changes = [f"{name}: {shown(before)} -> {shown(after)}" for name, (before, after) in flip.checks.items()]
    if flip.outcome_before != flip.session.outcome:
        changes.insert(0, f"{flip.outcome_before or 'unscored'} -> {flip.session.outcome or 'unscored'}")
    return "; ".join(changes)
