"""The paths that macOS takes: spawned workers, scanning for changes, and no sandbox."""

import pytest

import recorder
from tests.agents_support import need_agent
from tests.support import processes_with, shell_agents


@pytest.fixture(autouse=True)
def as_on_macos(monkeypatch):
    monkeypatch.setattr("recorder.store.pool.START_METHOD", "spawn")
    monkeypatch.setattr("recorder.workspace.notifications.SUPPORTED", False)
    monkeypatch.setattr("recorder.terminal.descendants.adopt_orphans", lambda adopt: False)
    monkeypatch.setattr("recorder.sandbox.choosing.bubblewrap_problem", lambda: "bubblewrap is not installed")


def test_spawned_workers_run_and_rescore(store, tmp_path, monkeypatch):
    monkeypatch.chdir(shell_agents(tmp_path, strays="setsid sleep 987.25 & touch made"))
    sessions = recorder.run(store, ["project-card"], ["oracle", "strays"], repeats=8, jobs=2, no_sandbox=True)
    assert {(session.agent, session.outcome) for session in sessions} == {("oracle", "passed"), ("strays", "failed")}
    assert processes_with("987.25") == []
    recorder.rescore(store, check="test -e made", jobs=2)
    added = {(each.agent, each.scores["test -e made"].value) for each in recorder.list_sessions(store)}
    assert added == {("oracle", 0), ("strays", 1)}


def test_opencode_is_recorded_and_rerun(store):
    need_agent("opencode")
    (session,) = recorder.run(store, ["project-card"], ["opencode:scripted/tidy"], tape=True)
    assert (session.outcome, session.setting.sandbox) == ("passed", "host")
    assert [step.tool_kind for step in recorder.load_session(store, session.id).steps if step.files] == ["edit"]
    assert recorder.rerun(store, session.id).lineage.matched
