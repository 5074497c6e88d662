from typing import Annotated

import typer

from recorder.analysis.search import Hit, search
from recorder.cli.common import AsJson, Db, new_app, note, open_store, print_json
from recorder.cli.style import one_line, paint, table
from recorder.store.search import unindexed_steps

app = new_app()
WORTH_A_NOTE = 50_000  # steps


@app.command()
def search_(
    text: Annotated[list[str], typer.Argument(metavar="TEXT", help="A word or phrase, taken literally; any case.")],
    limit: Annotated[int | None, typer.Option(min=0, help="The most hits to show; 0 for all.")] = 20,
    within_words: Annotated[bool, typer.Option("--within-words", help="Also match inside words. Slower.")] = False,
    as_json: AsJson = False,
    db: Db = None,
) -> None:
    """Find text in prompts, answers, tool calls and diffs, newest first."""
    with open_store(db) as store:
        if not within_words and (missing := unindexed_steps(store)) > WORTH_A_NOTE:
            note(f"Reading {missing:,} steps that are not indexed yet.")
        hits = search(store, " ".join(text), limit=limit or None, within_words=within_words)
    if as_json:
        print_json([hit.model_dump(mode="json") for hit in hits])
    elif hits:
        print(table(["Session", "Step", "Agent", "In", "Match"], map(_row, hits), right=["Step"]))
    else:
        note("Nothing matches." + ("" if within_words else " To look inside words too, give --within-words."))
    if hits and len(hits) == limit:
        note(f"These are the newest {limit}. For more, give --limit.")


def _row(hit: Hit) -> list[str]:
    start, end = hit.match
    where = " ".join([hit.tool or hit.kind, *([] if hit.place == "text" else [hit.place])])
    snippet = paint(hit.snippet[:start]) + paint(hit.snippet[start:end], "yellow", bold=True) + paint(hit.snippet[end:])
    return [paint(hit.session[:8], "cyan"), str(hit.step), one_line(hit.agent, 24), one_line(where, 32), snippet]
