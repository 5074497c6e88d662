"""Real CLIs, taped and then run again with their provider gone."""

import socket
import sys
from pathlib import Path

import pytest

from recorder.model.session import Session
from recorder.model.transcript import Step
from recorder.running.descent.divergence import first_divergence
from recorder.store.tapes import Tape
from tests.agents.user_setup import KEY, set_up
from tests.agents_support import each_cli, make_task, need_agent, script_of
from tests.support import git, need_sandbox, recorder, recorder_json, refusal, shell_agents, write_files
from tests.tapes.support import FILES, FIX, NOTE, PROMPTS, calc_task, files_of, provider_for, shown, step_of
from tests.traffic.provider import Provider


@each_cli("opencode", "codex", "claude", "gemini", "pi")
def test_a_rerun_matches_and_a_changed_file_shows_at_the_step_that_reads_it(cli, tmp_path, monkeypatch, store):
    task = calc_task(tmp_path)
    with provider_for(cli, task, monkeypatch, FIX, NOTE) as provider:
        taped = shown("run", task, "-a", cli, "--tape")
    assert taped["outcome"] == "passed"
    assert KEY in str(provider.headers[0])
    assert len(taped["tape"]["requests"]) == len(provider.requests)
    assert taped["tape"]["system"] == next(request.system for request in provider.requests if request.tools)
    tape = Tape(store, taped["id"])
    assert [each.context for each in tape.main_conversation()] == [2000 + 300 * n for n in range(7)]
    assert KEY not in recorder("sql", "SELECT * FROM tape").stdout

    again = shown("rerun", taped["id"], "--fail-on-divergence")
    assert (again["origin"], again["outcome"], again["usage"]["cost_usd"]) == ("rerun", "passed", 0)
    assert (again["lineage"]["parent"], again["lineage"]["matched"]) == (taped["id"], True)
    assert files_of(again, tmp_path) == files_of(taped, tmp_path)

    changed = write_files(tmp_path / "changed", FILES | {"notes.txt": "Leave the sign.\n"})
    lineage = shown("rerun", taped["id"], "--workspace", changed)["lineage"]
    assert (lineage["matched"], lineage["diverged_at"]) == (False, step_of(taped, "tool", "notes.txt"))
    assert "Leave the sign." in lineage["divergence"]
    assert [contender["sessions"] for contender in recorder_json("compare")["contenders"]] == [1]


@pytest.mark.parametrize(
    ("before", "now", "differs"),
    [
        ("total 1234567", "total 1234568", True),
        ("3 passed in 0.12s", "2 passed in 0.12s", True),
        ("3 passed in 0.12s", "3 passed in 1.5s", False),
        ("[main 1234567] Fix", "[main 9ab34c1] Fix", False),
        ("at 1799088731163", "at 1799088739999", False),
        ("wrote 20270104185501.log", "wrote 20270105090000.log", False),
    ],
)
def test_a_commands_output_differs_by_its_results_and_not_by_times_or_hashes(store, before, now, differs):
    parent, rerun = (
        Session(id=id, agent="a", started_at=0, steps=[Step(n=1, kind="tool", tool_kind="shell", output=output)])
        for id, output in (("a", before), ("b", now))
    )
    assert bool(first_divergence(store, parent, rerun)) == differs


def test_a_rerun_repeats_a_correction_and_a_sub_agent(tmp_path):
    need_agent("opencode")
    check = {"name": "made", "run": "test -f b.txt", "correction": "Make b.txt too."}
    first = [{"delegate": [{"shell": "echo a > a.txt"}, {"say": "Made."}]}, {"say": "It is made."}]
    second = [{"shell": "echo b > b.txt"}, {"say": "Both."}]
    task = make_task(tmp_path / "two", ["Have a.txt made."], {"x": ""}, {"sub": [first, second]}, [check])
    with (task / "task.toml").open("a") as file:
        file.write("[agent]\nmax_corrections = 1\n")
    taped = shown("run", task, "-a", "opencode:scripted/sub", "--tape")
    again = shown("rerun", "last")
    assert (again["lineage"]["matched"], again["corrections"], again["first_try"]) == (True, 1, False)
    assert again["scripted"] and any(step["subagent"] for step in again["steps"])
    assert files_of(again, tmp_path) == files_of(taped, tmp_path)
    assert "first token after" in recorder("show", taped["id"]).stdout
    assert "Have a.txt made." in recorder("show", taped["id"], "--request", 1).stdout


def test_the_tools_of_a_rerun_reach_no_other_server(tmp_path):
    need_agent("opencode")
    need_sandbox()
    with socket.create_server(("127.0.0.1", 0)) as other:
        reach = f"{sys.executable} -c 'import socket; socket.create_connection({other.getsockname()!r})'".replace(
            "'127.0.0.1'", '"127.0.0.1"'
        )
        task = make_task(tmp_path / "net", ["Try."], {"x": ""}, {"net": [[{"shell": reach}, {"say": "Tried."}]]})
        shown("run", task, "-a", "opencode:scripted/net", "--tape")
        done = recorder("rerun", "last", "--fail-on-divergence", status=1)
    assert "first differed at step 2" in done.stdout
    assert "exited with 1, where the original succeeded" in done.stdout


def test_a_rate_limit_replays_as_one(tmp_path):
    need_agent("opencode")
    task = make_task(tmp_path / "busy", ["Try."], {"x": ""}, {"busy": [[{"status": 429}]]})
    taped = shown("run", task, "-a", "opencode:scripted/busy", "--tape", "--retries", 0, "--timeout", 40)
    again = shown("rerun", "last")
    assert taped["cause"] == again["cause"] == "rate_limit"
    assert taped["tape"]["retries"] == again["tape"]["retries"] > 0
    assert again["lineage"]["matched"]


def test_a_recording_reruns_on_a_copy_with_its_ignored_files_lent(tmp_path, monkeypatch):
    need_agent("opencode")
    need_sandbox()
    project = write_files(tmp_path / "project", FILES | {".gitignore": "tools/\n", "tools/v": "seven\n"})
    git(project, "init", "-q")
    monkeypatch.chdir(project)
    monkeypatch.setenv("PWD", str(project))
    with Provider(script_of([{"shell": "cat tools/v"}, *FIX]), project) as provider:
        set_up("opencode", provider.url, Path.home(), monkeypatch)
        recorder("record", "--tape", "--", "opencode", "run", "--auto", PROMPTS[0])
    taped = recorder_json("show", "last")
    (project / "calc.py").write_text("moved on\n")

    again = shown("rerun", "last")
    assert again["lineage"]["matched"], again["lineage"]
    assert files_of(again, tmp_path) == files_of(taped, tmp_path)
    assert (project / "calc.py").read_text() == "moved on\n"


def test_a_rerun_with_no_sandbox_works_in_its_own_folder(tmp_path):
    need_agent("opencode")
    taped = shown("run", calc_task(tmp_path, fix=[FIX, NOTE]), "-a", "opencode:scripted/fix", "--tape", "--no-sandbox")
    again = shown("rerun", "last", "--no-sandbox")
    assert again["setting"]["workdir"] != taped["setting"]["workdir"]
    assert (again["lineage"]["matched"], again["outcome"]) == (True, "passed")


def test_an_imported_tape_runs_only_with_trust(tmp_path):
    need_agent("opencode")
    shown("run", calc_task(tmp_path, fix=[FIX, NOTE]), "-a", "opencode:scripted/fix", "--tape")
    for name, options in {
        "whole": ["--with-workspace", "--with-tape"],
        "mute": ["--with-workspace"],
        "bare": [],
    }.items():
        recorder("export", "last", "--format", "bundle", "-o", tmp_path / name, *options)
        recorder("import", tmp_path / name, "--db", tmp_path / f"{name}.db")
    assert "--with-workspace" in refusal("rerun", "last", "--trust", "--db", tmp_path / "bare.db")
    assert "--with-tape" in refusal("rerun", "last", "--trust", "--db", tmp_path / "mute.db")
    assert "--trust" in refusal("rerun", "last", "--db", tmp_path / "whole.db")
    assert "--trust" in refusal("fork", "last", "--step", 2, "-a", "nop", "--db", tmp_path / "whole.db")
    (again,) = recorder_json("rerun", "last", "--trust", "--db", tmp_path / "whole.db")
    assert (again["lineage"]["matched"], again["outcome"]) == (True, "passed")


def test_a_command_of_ones_own_is_taped_through_the_usual_variables(tmp_path, monkeypatch):
    ask = """python3 -c "
import json, os, urllib.request
body = json.dumps({'messages': [{'role': 'user', 'content': input()}]}).encode()
reply = json.load(urllib.request.urlopen(os.environ['OPENAI_BASE_URL'] + '/chat/completions', body))
open('reply.txt', 'w').write(reply['id'])" """
    monkeypatch.chdir(shell_agents(tmp_path, asks=ask))
    task = make_task(tmp_path / "ask", ["Hello."], {"x": ""})
    with Provider(script_of([{"say": "Hello."}]), tmp_path) as provider:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{provider.url}/v1")
        taped = shown("run", task, "-a", "asks", "--tape")
    again = shown("rerun", "last")
    assert again["lineage"]["matched"]
    assert files_of(again, tmp_path)["reply.txt"] == files_of(taped, tmp_path)["reply.txt"]


def test_what_is_missing_is_named(tmp_path):
    shown("run", calc_task(tmp_path), "-a", "nop")
    assert "run --tape" in refusal("rerun", "last")
    assert "run --tape" in refusal("show", "last", "--request", 1)
    assert "has no step 99" in refusal("fork", "last", "--step", 99, "-a", "nop")


@pytest.mark.parametrize("command", [["run", "--prompt", "Go.", "-a", "opencode"], ["record", "--", "opencode"]])
def test_a_login_that_cannot_be_routed_is_refused_before_anything_starts(command, tmp_path, home, monkeypatch):
    need_agent("opencode")
    login = '{"anthropic": {"type": "oauth", "access": "a", "refresh": "r", "expires": 0}}'
    config = '{"model": "anthropic/claude-sonnet-4-6"}'
    write_files(home, {".local/share/opencode/auth.json": login, ".config/opencode/opencode.json": config})
    monkeypatch.chdir(write_files(tmp_path / "project", FILES))
    assert "subscription login" in refusal(command[0], "--tape", *command[1:])
    assert recorder_json("list") == []
