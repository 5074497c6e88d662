"""Each real CLI with the user's own configuration and login, wherever those lie and however it is confined."""

import os
from pathlib import Path

import pytest

from recorder.agents.names import CLIS
from recorder.model.session import Contender
from recorder.running.attempt import RunOptions
from recorder.running.planning import plan_batch
from recorder.running.session import run_session
from recorder.running.workbench import Workbench
from recorder.tasks.loading import load_task
from tests.agents.user_setup import KEY, set_up, setup_of
from tests.agents_support import make_task, need_agent, script_of, stored_evidence
from tests.support import files_in, need_sandbox, write_files
from tests.traffic.provider import Provider

PAST = "what-was-said-last-week"
WAYS = ("confined", "moved out of home", "without overlays", "on the host")
CASES = [
    (cli, how)
    for cli in CLIS
    for how in WAYS
    if cli == "opencode" or how == "confined" or os.environ.get("RECORDER_LONG_TESTS")
]


@pytest.mark.parametrize(("cli", "how"), CASES)
def test_a_run_uses_the_users_model_and_key_and_stores_neither_key_nor_history(
    cli, how, home, store, tmp_path, monkeypatch
):
    agent, setup, confined = need_agent(cli), setup_of(cli), how != "on the host"
    need_sandbox()
    if how == "without overlays":
        monkeypatch.setattr("recorder.sandbox.bubblewrap.overlays_work", lambda home: False)
    root = tmp_path / "elsewhere" if how == "moved out of home" and setup.moved_by else home
    prying = f"cat {root / setup.key_file} {root / (setup.history or '')}"
    turns = [[{"edit": {"path": "a.txt", "old": "one", "new": "two"}}, {"shell": prying}, {"say": "Changed."}]]
    turns += [[{"write": {"path": "b.txt", "content": "b\n"}}, {"say": "Added."}]] * agent.follow_ups
    folder = make_task(tmp_path / "task", ["Change @a.txt.", "Add one."][: len(turns)], {"a.txt": "one\n"})

    with Provider(script_of(*turns), Path(), folder / "workspace") as provider:
        set_up(cli, provider.endpoint.url, root, monkeypatch, moved=root != home)
        write_files(root, {setup.history: PAST} if setup.history and confined else {})
        before = {name: data for name, data in files_in(root).items() if not name.startswith("store/")}
        plan = plan_batch(store, [load_task(folder)], [Contender(agent=cli)], 1, RunOptions(no_sandbox=not confined))
        with Workbench(store) as bench:
            session = run_session(bench, next(plan.attempts())[0])

    assert (session.model, session.scripted, session.cause) == (setup.model, False, None)
    assert [file.path for file in session.files] == ["a.txt", "b.txt"][: len(turns)]
    assert [step.text for step in session.steps if step.kind == "text"][-1].endswith(turns[-1][-1]["say"])
    assert KEY in str(provider.headers[0])
    evidence = stored_evidence(store, session.id)
    assert KEY.encode() not in evidence
    assert PAST.encode() not in evidence
    if cli != "aider":  # which runs no commands
        assert b"*" * len(KEY) in evidence
    if confined:
        assert {name: data for name, data in files_in(root).items() if not name.startswith("store/")} == before
