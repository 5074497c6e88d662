"""Past a limit there is a marked omission, and the commands still fit in little memory."""

import resource
from pathlib import Path

import pytest

from recorder import import_paths, load_session
from tests.support import recorder, recorder_json, shell_agents, write_files
from tests.web.support import write_long_log

CAP_BYTES = 600_000_000


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))


def within_cap(*args):
    return recorder(*args, preexec_fn=capped)


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(write_files(tmp_path / "project", {"notes.txt": "one\n"}))


def test_a_file_past_the_limit_is_left_out_and_the_rest_is_kept():
    done = within_cap("record", "--", "sh", "-c", "truncate -s 3G huge; echo two >> notes.txt")
    assert "'huge' was not stored: it is larger than 500 MB" in done.stderr
    assert [file["path"] for file in recorder_json("show", "last")["files"]] == ["notes.txt"]


def test_a_large_file_is_kept_whole_unless_memory_runs_out():
    done = within_cap("record", "--", "sh", "-c", "truncate -s 450000000 larger; truncate -s 150000000 large")
    assert "'larger' was not stored: there is too little memory" in done.stderr
    for command in ("show last", "diff last", "checkout last ../out"):
        within_cap(*command.split())
    assert Path("../out/large").stat().st_size == 150_000_000


def test_output_is_never_held_in_memory():
    within_cap("record", "--quiet", "--", "sh", "-c", "stty -opost; head -c 700000000 /dev/zero")
    within_cap("show", "last")
    assert recorder_json("sql", "select sum(size) as size from terminal")[0]["size"] >= 700_000_000


def test_folders_nested_without_end_are_cut_off_and_cleared_away(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(write_files(tmp_path / "scratch", {"keep": ""})))
    nest = "mkdir -p " + "d/" * 1500
    shell_agents(".", digger=f"{nest}; echo two >> notes.txt")
    check = f"rm -r d; {nest}; grep two notes.txt"
    sessions = recorder_json(
        "run", "--prompt", "Go.", "--check", check, "-a", "digger", "-n", 2, "-j", 1, "--no-sandbox"
    )
    assert [session["outcome"] for session in sessions] == ["passed", "passed"]
    assert "nested over 200 folders deep" in sessions[0]["notes"][0]
    assert list(tmp_path.glob("scratch/*/*")) == []


def test_steps_past_the_limit_go_from_the_middle_and_still_count(store, tmp_path, monkeypatch):
    log = write_long_log(tmp_path / "log.jsonl", 100)
    (whole,) = recorder_json("import", log, "--db", tmp_path / "whole.db")
    steps = recorder_json("show", "last", "--db", tmp_path / "whole.db")["steps"]
    monkeypatch.setattr("recorder.deriving.steps.MAX_STEPS", 20)
    import_paths(store, [log])
    cut = load_session(store, "last")
    assert [step.text for step in cut.steps] == [step["text"] for step in steps[:10] + steps[-10:]]
    assert f"middle: {len(steps) - 20}, past the limit of 20." in cut.notes[-1]
    assert cut.usage.model_dump() == whole["usage"]
