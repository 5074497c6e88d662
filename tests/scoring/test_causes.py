"""Every cause, from a real process. `checks` and `check_error` are shown with the checks."""

import os
import re
import signal
import subprocess
from dataclasses import replace

import pytest

from recorder.analysis.triage import triage
from recorder.running.attempt import RunOptions
from recorder.scoring.rescoring import rescore
from recorder.store.sessions import list_sessions
from recorder.traffic.scripted import ScriptedModel
from tests.agents_support import need_agent
from tests.scoring.support import ADDS, FIX, run_agents, run_contenders, toml, verdict, write_task
from tests.support import RECORDER, processes_with, shell_agents, wait_until, write_files


def test_causes_of_plain_commands(store):
    sessions = run_agents(
        store,
        write_task([ADDS], agent={"timeout_sec": 1.5}),
        refused="echo 'Error: 401 Unauthorized'; exit 1",
        throttled="echo 'HTTP 429: Too Many Requests'; exit 1",
        unreachable="echo 'connect ECONNREFUSED'; exit 1",
        absent="no-such-program",
        crashes="echo oops; kill -SEGV $$",
        grumbles=f"{FIX}; exit 3",
        blames="echo x >> calc.py; echo 'Error: 429 rate limit'; exit 1",
        mentions="echo 'Error: 401 Unauthorized'",
        dawdles=f"{FIX}; echo 'Error: 429 rate limit'; sleep 600",
    )
    expected = {
        "refused": ("error", "auth"),
        "throttled": ("error", "rate_limit"),
        "unreachable": ("error", "provider"),
        "absent": ("error", "launch"),
        "crashes": ("failed", "agent_crash"),
        "grumbles": ("passed", None),
        "blames": ("failed", "agent_crash"),
        "mentions": ("failed", "checks"),
        "dawdles": ("failed", "timeout"),
    }
    assert {name: verdict(session) for name, session in sessions.items()} == expected
    assert "oops" in sessions["crashes"].cause_reason and sessions["refused"].first_try is None
    assert {session.agent: verdict(session) for session in rescore(store).sessions} == expected


def test_words_from_the_prompt_excuse_no_crash(store):
    task = write_task([ADDS], {"instruction.md": "Add a rate limit to /login."})
    sessions = run_agents(store, task, echoes="cat; exit 1", throttled="cat; echo Too Many Requests; exit 1")
    assert [verdict(session) for session in sessions.values()] == [("failed", "agent_crash"), ("error", "rate_limit")]


def test_an_interrupted_session_stays_interrupted(store, tmp_path):
    shell_agents(tmp_path, slow=f"{FIX}; sleep 7352")
    with subprocess.Popen([RECORDER, "run", write_task([ADDS]), "-a", "slow"], stderr=subprocess.DEVNULL) as running:
        wait_until(lambda: processes_with("7352"))
        os.kill(running.pid, signal.SIGINT)
    assert verdict(list_sessions(store)[0]) == verdict(rescore(store).sessions[0]) == ("error", "interrupted")


def run_opencode(store, actions, options=None, files=None, checks=(ADDS,)):
    need_agent("opencode")
    files = {"scripts/it.toml": f"turns = {toml([{'actions': actions}])}", **(files or {})}
    return run_contenders(store, write_task(list(checks), files), ["opencode:scripted/it"], options)[0]


@pytest.mark.parametrize(("status", "cause"), [(401, "auth"), (429, "rate_limit"), (500, "provider")])
def test_opencode_is_refused_by_its_provider(store, status, cause):
    session = run_opencode(store, [{"shell": FIX}, {"status": status, "retry_after_ms": 1}])
    assert verdict(session) == ("error", cause)
    assert session.steps[session.cause_step - 1].http_status == status


@pytest.mark.parametrize(("work", "expected"), [("true", ("failed", "agent_crash")), (FIX, ("passed", None))])
def test_a_model_that_declines_is_no_fault_of_its_provider(store, monkeypatch, work, expected):
    answer = ScriptedModel.__call__

    def filtered(model, request):
        response = answer(model, request)
        chunks = [re.sub(rb'(finish_reason": ?)"stop"', rb'\1"content_filter"', chunk) for chunk in response.chunks]
        return replace(response, chunks=chunks)

    monkeypatch.setattr(ScriptedModel, "__call__", filtered)
    session = run_opencode(store, [{"shell": work}, {"say": "No."}])
    assert (session.steps[-1].kind, verdict(session)) == ("error", expected)


def test_a_timeout_that_opencode_spent_waiting_in_silence_is_a_rate_limit(store):
    session = run_opencode(store, [{"status": 429, "retry_after_ms": 600_000}], RunOptions(timeout_s=20))
    assert (session.turns[0].stop, verdict(session)) == ("timeout", ("error", "rate_limit"))


def test_opencode_is_stopped_in_a_loop(store):
    session = run_opencode(store, [{"read": "calc.py"}] * 7 + [{"say": "Done.", "delay_s": 600}])
    assert verdict(session) == ("failed", "loop") and "calc.py" in session.cause_reason
    assert session.measures.repeated_calls >= 5


def test_opencode_is_stopped_at_its_step_limit_and_its_fumbles_are_counted(store):
    actions = [
        {"call": {"name": "teleport"}},
        {"call": {"name": "read", "arguments": "{broken"}},
        {"read": "absent.py"},
        {"read": "calc.py"},
        {"shell": "echo scratch >> calc.py; false"},
        {"shell": "sed -i /scratch/d calc.py"},
        {"shell": FIX},
        {"shell": "sleep 600"},
    ]
    session = run_opencode(store, actions, RunOptions(max_steps=7))
    assert verdict(session) == ("failed", "limit")
    measures = session.measures
    assert (measures.tool_calls, measures.failed_calls, measures.recovered_calls) == (8, 3, 3)
    assert (measures.malformed_calls, measures.unknown_tool_calls) == (1, 1)
    assert (measures.lines_changed, measures.lines_undone) == (2, 1)
    assert measures.first_action_s > 0 and 0 < measures.tool_s + measures.model_s < session.duration_s


def test_opencode_is_stopped_at_its_budget(store):
    session = run_opencode(store, [{"shell": FIX}, {"shell": "sleep 600"}], RunOptions(max_cost_usd=1e-6))
    assert verdict(session) == ("failed", "limit") and "It had cost" in session.cause_reason


def test_opencode_that_has_answered_but_stays_is_judged_by_its_work_even_without_ripgrep(store, tmp_path, monkeypatch):
    """It is started by a script that gives it a PATH without ripgrep, and does not end when it does."""
    tools = tmp_path / "bin"
    script = f'#!/bin/sh\nPATH={tools} {need_agent("opencode").program()} "$@"\n[ "$1" = --version ] || sleep 7353\n'
    write_files(tools, {"opencode": script})
    (tools / "opencode").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tools}:{os.environ['PATH']}")
    monkeypatch.setattr("recorder.running.session.LINGER_S", 0.5)
    edit = {"path": "calc.py", "old": "a - b", "new": "a + b"}
    session = run_opencode(store, [{"search": "add"}, {"read": "calc.py"}, {"edit": edit}, {"say": "Done."}])
    assert (session.turns[0].stop, verdict(session)) == ("lingered", ("passed", None))
    assert not processes_with("7353")
    assert (session.steps[1].fault, session.measures.failed_calls) == ("environment", 0)
    assert [(fault.cause, fault.example.step) for fault in triage(store).faults] == [("environment", 2)]


def test_opencode_cannot_make_an_error_of_its_failure(store):
    """It prints what a provider would, and then kills itself."""
    actions = [{"shell": "echo 'Error: 429 Too Many Requests'"}, {"shell": "kill -KILL $PPID; sleep 5"}]
    session = run_opencode(store, actions)
    assert verdict(session) == ("failed", "agent_crash")
    assert verdict(rescore(store).sessions[0]) == verdict(session)


def test_a_turn_that_ends_on_a_refused_permission_is_no_success(store, tmp_path):
    """`run` approves every call, so the refusal is had by taking that flag away again."""
    need_agent("opencode")
    actions = [{"shell": FIX}, {"read": "/etc/hostname"}, {"say": "Done."}]
    task = write_task([ADDS], {"scripts/it.toml": f"turns = {toml([{'actions': actions}])}"})
    (tmp_path / "recorder.toml").write_text('[agents.asking]\nextends = "opencode"\nargs = ["--no-auto"]\n')
    (session,) = run_contenders(store, task, ["asking:scripted/it"])
    assert session.scores["adds"].passed and session.exit_code == 0
    assert verdict(session) == ("failed", "permission")
