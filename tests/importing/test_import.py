import json
import shutil

import pytest

from recorder.importing import import_paths
from recorder.store.logs import read_log
from recorder.store.sessions import list_sessions, load_session, save_session
from tests.logs_support import SAMPLES, opencode_database
from tests.support import recorder, recorder_json, refusal, write_files

CLAUDE = (SAMPLES / "claude/session.jsonl").read_bytes()


def imported(store, *paths):
    result = import_paths(store, paths)
    assert not result.refused
    return [load_session(store, session.id) for session in result.sessions]


def contents(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "sample",
    ["opencode/export.json", "opencode/success.jsonl", "claude/session.jsonl", "codex/session.jsonl",
     "gemini/session.jsonl", "cline/session.messages.json", "pi/session.jsonl", "aider/two-turns/chat.md"],
)  # fmt: skip
def test_formats_are_told_by_content(sample, store, tmp_path):
    data = b"\xef\xbb\xbfLoading...\r\n" + (SAMPLES / sample).read_bytes().replace(b"\n", b"\r\n")
    (session,) = imported(store, write_files(tmp_path, {"é x.txt": data}) / "é x.txt")
    assert (session.agent, session.origin, session.imported) == (sample.partition("/")[0], "import", True)
    edit = next(step for step in session.steps if step.tool_kind == "edit")
    assert edit.attribution == "described"
    assert [(file.path.rpartition("/")[2], file.added, file.removed) for file in edit.files] == [("calc.py", 1, 1)]
    assert session.steps[0].started_s == 0 and session.usage.input > 0
    clean = write_files(tmp_path / "clean", {"log": (SAMPLES / sample).read_bytes()})
    assert import_paths(store, [clean]).known == 1


def test_the_stores_own_files_are_never_opened_as_logs(store):
    """Closing a second handle on one would drop SQLite's locks."""
    refused = import_paths(store, store.files).refused
    assert len(refused) == len(store.files) and all("the store itself" in line for line in refused)


def test_the_command_names_bad_files_and_imports_the_rest(tmp_path):
    write_files(tmp_path, {"good.jsonl": CLAUDE, "config.json": '{"a": 1}', "README.md": "Logs"})
    done = recorder("import", tmp_path, tmp_path / "absent", "--json", status=1)
    (session,) = json.loads(done.stdout)
    assert (session["model"], session["duration_s"], session["usage"]["output"]) == ("claude-sonnet-4-6", 0.832, 300)
    assert session["started_at"] == "2027-01-02T17:09:14.672000Z"
    assert all(text in done.stderr for text in ("config.json is not a session", "absent does not exist", "README.md"))
    assert recorder_json("import", tmp_path / "good.jsonl") == []
    assert len(recorder_json("list")) == 1


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"", "is empty"), (b"\x89PNG\0\xff", "is not a session"), (CLAUDE.partition(b"\n")[0], "holds no steps"),
     (b"# aider chat started at 2025-07-15 11:38:37\n", "holds no steps"), (b'{"version": 2, "width": 80}\n', "holds no steps"),
     (b"SQLite format 3\0" + b"x" * 2000, "cannot be read as Opencode's database"), (b'{"a": 1,}', "is not valid JSON")],
)  # fmt: skip
def test_a_file_without_steps_is_refused(data, cause, store, tmp_path):
    path = write_files(tmp_path, {"file": data}) / "file"
    (line,) = import_paths(store, [path]).refused
    assert line.startswith(f"{path} {cause}")
    assert list_sessions(store) == []


def test_an_import_replays_as_its_steps_and_has_no_bytes_to_play(store):
    imported(store, SAMPLES / "claude/session.jsonl")
    assert "calc.py +1 -1" in recorder("replay", "last", "--speed=1000", start_new_session=True).stdout
    assert "no terminal output" in recorder("replay", "last", "--raw", status=1).stderr


def test_nothing_to_import_is_no_success(tmp_path):
    assert "no session in" in refusal("import", tmp_path)
    assert "--from" in refusal("import", status=2)
    assert "no history of claude" in refusal("import", "--from", "claude")
    assert "opencode, codex" in refusal("import", "--from", "cursor", status=2)


def test_a_log_that_has_grown_updates_its_session(store, tmp_path):
    path = tmp_path / "session.jsonl"
    path.write_bytes(CLAUDE[: CLAUDE.index(b"Second answer")])
    (first,) = imported(store, path)
    assert "middle of a record" in first.notes[0]
    save_session(store, first.model_copy(update={"tags": ["kept"]}))
    path.write_bytes(CLAUDE)
    (second,) = imported(store, path)
    assert (second.id, second.tags, second.notes) == (first.id, ["kept"], [])
    assert len(second.steps) == len(first.steps) + 1
    path.write_bytes(CLAUDE[:5000])
    assert imported(store, path) == []
    assert list(read_log(store, first.id).values()) == [CLAUDE]


def test_pis_json_stream_does_not_pass_for_its_session(store, tmp_path):
    session = (SAMPLES / "pi/session.jsonl").read_bytes()
    (tmp_path / "session.jsonl").write_bytes(session)
    (tmp_path / "printed.txt").write_bytes(session.partition(b"\n")[0] + b'\n{"type":"agent_start"}' * 1000)
    assert [len(session.files) for session in imported(store, tmp_path)] == [1]


def test_a_session_that_we_recorded_is_not_added_again(store):
    (session,) = imported(store, SAMPLES / "codex/session.jsonl")
    store.db.execute("DELETE FROM sessions")
    save_session(store, session.model_copy(update={"id": "ab12", "origin": "record", "imported": False}))
    assert imported(store, SAMPLES / "codex/session.jsonl") == []


@pytest.mark.parametrize(
    "main",
    ["claude/delegating/*.jsonl", "codex/delegating/*a01b*", "gemini/delegating/session-*",
     "cline/delegating/1*.messages.json", "opencode/subagent-export-parent.json"],
)  # fmt: skip
def test_the_main_file_brings_its_subagents(main, store):
    (session,) = imported(store, *SAMPLES.glob(main))
    assert any(step.subagent for step in session.steps) and session.setting.workdir in (
        None,
        "/workspace",
        "/sandbox/ws",
    )


def test_a_subagents_file_joins_its_session_whichever_comes_first(store, tmp_path):
    for name in ("child", "parent"):
        path = write_files(
            tmp_path / name, {"x.json": (SAMPLES / f"opencode/subagent-export-{name}.json").read_bytes()}
        )
        (session,) = imported(store, path)
    assert (len(list_sessions(store)), session.usage.input, session.prompt) == (1, 4800, "[[task]] delegate")


def test_one_opencode_session_in_several_shapes_counts_once(store):
    for name in ("success.jsonl", "export.json", "multi-turn-2.jsonl", "db-rows.json"):
        imported(store, SAMPLES / "opencode" / name)
    (session,) = list_sessions(store)
    assert (session.usage.input, session.model, session.notes) == (4000, "mock/m1", [])


@pytest.mark.parametrize("state", ["closed", "open", "killed"])
def test_opencodes_database_is_only_read_and_its_logins_stay_there(state, store, tmp_path):
    (tmp_path / "live").mkdir()
    db = opencode_database(tmp_path / "live/opencode.db")
    folder = shutil.copytree(tmp_path / "live", tmp_path / "killed") if state == "killed" else tmp_path / "live"
    if state == "closed":
        db.close()
    before = contents(folder)
    (session,) = recorder_json("import", folder)
    assert contents(folder) == before
    assert session["usage"]["input"] == 3200
    assert b"a-login" not in b"".join(read_log(store, session["id"]).values())
    db.close()


def test_opencodes_older_folder_of_files(store, tmp_path):
    export = json.loads((SAMPLES / "opencode/export.json").read_text())
    files = {f"session/project/{export['info']['id']}.json": export["info"]}
    for message in export["messages"]:
        files[f"message/{export['info']['id']}/{message['info']['id']}.json"] = message["info"]
        files |= {f"part/{part['messageID']}/{part['id']}.json": part for part in message["parts"]}
    write_files(tmp_path / "storage", {name: json.dumps(content) for name, content in files.items()})
    (session,) = imported(store, tmp_path)
    assert (len(session.steps), session.usage.input) == (7, 3200)


def test_an_aider_history_has_a_session_for_each_chat(store, tmp_path):
    chats = [(SAMPLES / f"aider/{name}/chat.md").read_text() for name in ("two-turns", "refused")]
    history = "# aider chat started at 2027-01-01 10:00:00\n\n> Aider v0.86.2  \n" + "".join(chats)
    sessions = imported(store, write_files(tmp_path, {".aider.chat.history.md": history}))
    assert [session.steps[-1].turn for session in sessions] == [2, 1]


@pytest.mark.parametrize(
    ("agent", "sample", "place"),
    [("claude", "claude/delegating", ".claude/projects/-workspace"), ("codex", "codex/delegating", ".codex/sessions/2027/01/02"),
     ("gemini", "gemini/delegating", ".gemini/tmp/ws/chats"), ("cline", "cline/delegating", ".cline/data/sessions/1"),
     ("pi", "pi/faults", ".pi/agent/sessions/--workspace--"), ("opencode", None, ".local/share/opencode")],
)  # fmt: skip
def test_from_finds_an_agents_history(agent, sample, place, store, home):
    if sample:
        shutil.copytree(SAMPLES / sample, home / place)
    else:
        (home / place).mkdir(parents=True)
        opencode_database(home / place / "opencode.db").close()
    result = import_paths(store, agent=agent)
    assert ([session.agent for session in result.sessions], result.refused) == ([agent], [])


@pytest.mark.parametrize(
    ("agent", "sample", "variable", "within"),
    [("cline", "cline/delegating", "CLINE_DATA_DIR", "sessions/1"), ("pi", "pi/faults", "PI_CODING_AGENT_SESSION_DIR", "")],
)  # fmt: skip
def test_from_follows_a_history_that_was_moved(agent, sample, variable, within, store, tmp_path, monkeypatch):
    shutil.copytree(SAMPLES / sample, tmp_path / "moved" / within)
    monkeypatch.setenv(variable, str(tmp_path / "moved"))
    assert [session.agent for session in import_paths(store, agent=agent).sessions] == [agent]


def test_a_codex_thread_keeps_the_files_from_before_and_after_a_rewind(store):
    (session,) = imported(store, SAMPLES / "eventful/codex-reverted")
    assert [step.text for step in session.steps if step.kind == "prompt"] == ["One", "Two", "Three"]


def test_known_credentials_are_masked(store, home, tmp_path, monkeypatch):
    in_environment, in_login = "value-from-the-environment", "value-from-a-login-file"
    monkeypatch.setenv("ACME_API_KEY", in_environment)
    write_files(home, {".codex/auth.json": json.dumps({"access_token": in_login})})
    write_files(tmp_path, {"log": CLAUDE.replace(b"Second answer.", f"{in_environment} {in_login}".encode())})
    (session,) = imported(store, tmp_path)
    assert set(session.steps[-1].text) == {"*", " "}
    assert b"value-from" not in b"".join(read_log(store, session.id).values())


def test_several_workers_give_what_one_does(store, tmp_path, monkeypatch):
    paths = [SAMPLES / name for name in ("claude", "codex", "gemini/delegating", "pi")]
    paths.append(write_files(tmp_path, {"empty": CLAUDE.partition(b"\n")[0].replace(b"1111", b"0000")}) / "empty")
    results = []
    for batch_bytes in (10**9, 1):
        monkeypatch.setattr("recorder.importing.parallel.BATCH_BYTES", batch_bytes)
        store.db.execute("DELETE FROM sessions")
        result = import_paths(store, paths)
        stored = {each.id: (load_session(store, each.id), read_log(store, each.id)) for each in result.sessions}
        results.append((stored, result.refused, result.known))
    assert results[0] == results[1]
    assert len(stored) == 14 and len(result.refused) == 1


def test_a_bundle_goes_to_its_own_importer(tmp_path):
    (session,) = recorder_json("import", SAMPLES / "pi/session.jsonl")
    recorder("export", session["id"], "--format", "bundle", "-o", tmp_path / "bundle")
    arrived = recorder_json("import", tmp_path / "bundle", "--db", tmp_path / "other.db")
    assert [each["id"] for each in arrived] == [session["id"]]
    assert recorder_json("import", tmp_path / "bundle", "--db", tmp_path / "other.db") == []


def test_what_lies_beside_logs_is_passed_by_in_the_current_folder_too(store, tmp_path, monkeypatch):
    (tmp_path / "settings.json").write_text("{}")
    (tmp_path / "session.jsonl").write_bytes((SAMPLES / "pi/session.jsonl").read_bytes())
    monkeypatch.chdir(tmp_path)
    result = import_paths(store, ["."])
    assert (len(result.sessions), result.refused) == (1, [])
