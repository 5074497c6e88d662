from typing import Annotated, Literal

import typer

from recorder.analysis.comparison import compare as compare_sessions
from recorder.analysis.result import Comparison
from recorder.analysis.wording import regression
from recorder.cli.common import AsJson, Db, new_app, note, open_store, print_json
from recorder.model.errors import RecorderError, UsageError
lazy from recorder.analysis.formats import to_csv, to_markdown
lazy from recorder.cli.comparison_text import comparison_text

app = new_app()
Format = Literal["table", "json", "csv", "markdown"]


@app.command()
def compare(
    tasks: Annotated[
        list[str] | None, typer.Argument(metavar="[TASK]...", help="Tasks, by name or folder. Default: all.")
    ] = None,
    agents: Annotated[
        list[str] | None, typer.Option("--agent", "-a", metavar="AGENT[:MODEL]", help="Only these contenders.")
    ] = None,
    batch: Annotated[str | None, typer.Option(metavar="ID", help="Only this batch; `last` is the newest.")] = None,
    baseline: Annotated[
        str | None,
        typer.Option(
            metavar="CONTENDER|BATCH",
            help="Show what was fixed and what broke since this contender or batch; `previous` is the last but one.",
        ),
    ] = None,
    fail_on_regression: Annotated[
        bool, typer.Option("--fail-on-regression", help="Exit with 1 if something broke since the baseline.")
    ] = False,
    k: Annotated[
        int | None, typer.Option("-k", min=1, help="For pass@k and pass^k. Default: the fewest repeats, up to 5.")
    ] = None,
    include_forks: Annotated[bool, typer.Option("--include-forks", help="Count forks and reruns too.")] = False,
    all_versions: Annotated[
        bool, typer.Option("--all-versions", help="Show every version of a task, not only the newest.")
    ] = False,
    full: Annotated[bool, typer.Option("--full", help="Show every table, each check and all pairs.")] = False,
    output: Annotated[Format | None, typer.Option("--format", help="Default: table.")] = None,
    as_json: AsJson = False,
    db: Db = None,
) -> None:
    """See who is better, how sure that is, and at what cost."""
    if as_json and output not in (None, "json"):
        raise UsageError(f"--json and --format {output} exclude each other. Give one of them.")
    if fail_on_regression and baseline is None:
        raise UsageError("--fail-on-regression needs something to compare with. Add --baseline.")
    with open_store(db) as store:
        comparison = compare_sessions(
            store,
            tasks or (),
            contenders=agents or (),
            batch=batch,
            baseline=baseline,
            k=k,
            include_forks=include_forks,
            all_versions=all_versions,
        )
    _print(comparison, "json" if as_json else output or "table", full)
    if fail_on_regression:
        _fail_on_regression(comparison)


def _print(comparison: Comparison, output: Format, full: bool) -> None:
    if output == "table":
        print(comparison_text(comparison, full=full))
    elif output == "json":
        print_json(comparison.model_dump(mode="json"))
    else:
        print(to_csv(comparison) if output == "csv" else to_markdown(comparison, full=full), end="")
    if output == "csv":  # it has no place for sentences
        note("\n".join([comparison.headline, *comparison.notes]))


def _fail_on_regression(comparison: Comparison) -> None:
    for change in comparison.changes:
        if change.regression:
            raise RecorderError(f"{regression(change)} Open its sessions with: recorder show ID")
    # A gate that saw nothing must not pass.
    if not comparison.changes or not all(change.difference.shared_tasks for change in comparison.changes):
        raise RecorderError(
            "A regression cannot be ruled out: no task has a verdict on both sides. Run both on the same tasks."
        )
