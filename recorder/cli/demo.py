from pathlib import Path
from typing import Annotated

import typer

from recorder.cli.common import Db, new_app, note, open_store
from recorder.model.errors import RecorderError
lazy from recorder.analysis.comparison import compare
lazy from recorder.cli.batch_display import run_with_progress
lazy from recorder.cli.comparison_text import comparison_text
lazy from recorder.cli.rescore import rescoring_text
lazy from recorder.cli.style import paint
lazy from recorder.running.demo import LATER_CHECK, SCRIPTS, has_opencode, plan_demo
lazy from recorder.scoring.rescoring import rescore
lazy from recorder.web.share import share

app = new_app()


@app.command()
def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the page is written.")] = Path("recorder-demo"),
    db: Db = None,
) -> None:
    """Run real Opencode three times on one task, with scripts in place of a model; compare, rescore and share."""

    def heading(text: str) -> None:
        print(f"\n{paint(text, 'cyan', bold=True)}", flush=True)

    out.mkdir(parents=True, exist_ok=True)
    with open_store(db) as store:
        heading(
            "1. Record: real Opencode fills in a site's template. Scripts stand in for the model, so no key is needed."
        )
        if not has_opencode():
            note("Installing Opencode from npm into recorder's cache. This is done once.")
        sessions = sorted(run_with_progress(store, plan_demo(store)), key=lambda session: session.started_at)
        if broken := next((session for session in sessions if session.outcome == "error"), None):
            raise RecorderError(f"The demo could not run: {broken.cause_reason} See: recorder show {broken.short_id}")
        ids = [session.id for session in sessions]
        by_script = {script: next(s.short_id for s in sessions if str(s.model).endswith(script)) for script in SCRIPTS}

        heading("2. Compare: all three pass in the end, but not in the same way.")
        print(comparison_text(compare(store, session_ids=ids)))
        for session in sessions:
            for score in session.scores.values():
                if score.flagged:
                    print(paint(f"\n{session.model}: {score.reason}"))

        heading("3. Rescore: a check thought of afterwards runs on the stored files. No agent is started.")
        print(rescoring_text(rescore(store, ids, check=LATER_CHECK, jobs=1)))

        heading("4. Share: one page that opens offline, with the terminal, the steps and the diffs.")
        page = out / "demo.html"
        share(store, ids, page)
        print(page.resolve().as_uri())

    heading("Try next")
    command = f"recorder --db {db}" if db else "recorder"
    suggestions = {
        f"show {by_script['overreach']}": "read the session that went out of scope",
        f"replay {by_script['invents-syntax']}": "watch the one that needed a correction",
        "view": "browse them, and rate two without knowing whose they are",
        'run --prompt "..." --check "make test" -a opencode': "your own model, on a copy of your own project",
        "record -- opencode": "record a session of your everyday work",
    }
    for arguments, purpose in suggestions.items():
        print(f"  {command} {arguments:<52}{paint(purpose, dim=True)}")
