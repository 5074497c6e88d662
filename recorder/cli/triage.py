from collections.abc import Iterator
from typing import Annotated

import typer

from recorder.analysis.triage import triage as triage_sessions
from recorder.analysis.triage_result import Example, Triage
from recorder.cli.common import AsJson, Db, new_app, note, open_store, print_json
from recorder.cli.style import one_line, paint, width
from recorder.model.figures import counted

app = new_app()
MOST_LISTED = 25


@app.command()
def triage(
    tasks: Annotated[
        list[str] | None, typer.Argument(metavar="[TASK]...", help="Tasks, by name or folder. Default: all.")
    ] = None,
    batch: Annotated[str | None, typer.Option(metavar="ID", help="Only this batch; `last` is the newest.")] = None,
    full: Annotated[bool, typer.Option("--full", help=f"List more than {MOST_LISTED} findings of each kind.")] = False,
    as_json: AsJson = False,
    db: Db = None,
) -> None:
    """Sort out why sessions failed: obvious faults, real differences, overfitting, and results that look gamed."""
    with open_store(db) as store:
        result = triage_sessions(store, tasks or (), batch=batch)
    if as_json:
        print_json(result.model_dump(mode="json"))
    elif result.sessions:
        print("\n".join(_lines(result, None if full else MOST_LISTED)))
    else:
        note("No sessions yet. Try: recorder demo")


def _lines(result: Triage, most: int | None) -> Iterator[str]:
    yield (
        f"{counted(result.sessions, 'session')}: {result.passed:,} passed, {result.failed:,} failed, "
        f"{counted(result.errors, 'error')}."
    )
    faults = [
        [
            f"{fault.cause}: {fault.subject}, {counted(len(fault.sessions), 'session')}",
            *_look(fault.example),
            fault.next_step,
        ]
        for fault in result.faults
    ]
    differences = [
        [
            f"{each.task or 'no task'} / {each.what}: {each.contender}, {len(each.sessions)} of {each.out_of}"
            + ("" if each.required else " (no part of the outcome)")
            + (f"; no trouble for {', '.join(each.spared)}" if each.spared else ""),
            *_look(each.example),
        ]
        for each in result.differences
    ]
    gamed = [
        [f"{sign.kind.replace('_', ' ')}: {sign.contender} on {sign.task or 'no task'} ({sign.outcome})", *_look(sign)]
        for sign in result.gamed
    ]
    yield from _zone("Obvious faults: fix these first", "yellow", faults, most)
    yield from _zone("Real differences: worth engineering", "red", differences, most)
    yield from _zone("Overfitting: do not keep these gains", "magenta", [[e.reason] for e in result.overfitting], most)
    yield from _zone("Results that look gamed", "magenta", gamed, most)


def _look(example: Example) -> list[str]:
    where = f"recorder show {example.session[:8]}" + (f" (step {example.step})" if example.step else "")
    return [*filter(None, [example.reason]), f"See: {where}"]


def _zone(title: str, colour: str, findings: list[list[str]], most: int | None) -> Iterator[str]:
    yield f"\n{paint(title, colour if findings else None, bold=True)}"
    for headline, *details in findings[:most] or [["None."]]:
        yield f"  {one_line(headline, 400)}"
        yield from (f"    {paint(one_line(detail, max(width(), 60) - 4), dim=True)}" for detail in details)
    if most and len(findings) > most:
        yield f"  And {len(findings) - most:,} more; see them with --full."
