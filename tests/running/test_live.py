"""`recorder record` around the real CLIs, as a person uses them."""

import shlex
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from recorder.agents.names import cli_started_by
from tests.agents.user_setup import KEY, set_up
from tests.agents_support import each_cli, need_agent, script_of, stored_evidence
from tests.support import (
    RECORDER,
    git,
    need,
    need_sandbox,
    processes_with,
    recorder,
    recorder_json,
    wait_until,
    write_files,
)
from tests.traffic.provider import Provider

FIX = [{"read": "calc.py"}, {"edit": {"path": "calc.py", "old": "a - b", "new": "a + b"}}, {"say": "It adds now."}]
NOTE = [{"write": {"path": "note.md", "content": "It adds.\n"}}, {"say": "The note is there."}]


@pytest.fixture
def project(tmp_path, monkeypatch):
    folder = write_files(tmp_path / "project", {"calc.py": "def add(a, b):\n    return a - b\n", "todo.txt": "one\n"})
    git(folder, "init", "-q")
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PWD", str(folder))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    yield folder
    for daemon in processes_with(str(folder)):  # Cline leaves one for its next start, and `record` lets it
        daemon.kill()


@contextmanager
def provider_for(cli, monkeypatch, *turns):
    with Provider(script_of(*turns), Path.cwd()) as provider:
        set_up(cli, provider.endpoint.url, Path.home(), monkeypatch)
        yield provider


@contextmanager
def window(socket, *argv):
    def tmux(*args):
        return subprocess.run([need("tmux"), "-S", socket, *args], capture_output=True, text=True).stdout

    tmux("-f", "/dev/null", "new-session", "-d", "-x", "120", "-y", "40", shlex.join(argv))
    try:
        yield tmux
    finally:
        tmux("kill-server")


def outline(session):
    return [
        (step["turn"], step["tool_kind"] or step["text"], [file["path"] for file in step["files"]])
        for step in session["steps"]
    ]


def test_opencodes_own_interface_with_another_window_open_and_a_persons_edit(project, tmp_path, monkeypatch, store):
    program = need_agent("opencode").program()
    with (
        provider_for("opencode", monkeypatch, FIX, NOTE) as provider,
        window(tmp_path / "tmux", RECORDER, "record", "--tape", "--", "opencode") as tmux,
    ):

        def wait_for(words):
            wait_until(lambda: words in tmux("capture-pane", "-p"), timeout=120)

        def send(prompt):
            tmux("send-keys", "-l", prompt)
            wait_for(prompt)
            tmux("send-keys", "Enter")

        wait_for("m1")
        send("Please make add really add")
        wait_for("It adds now.")
        # The same folder, history and model. The edit is made already, so this one changes nothing.
        other = [program, "run", "--title=other"]
        subprocess.run(other, input=b"Someone else has a question", capture_output=True, check=True)
        (project / "todo.txt").write_text("one\ntwo\n")
        send("Now leave a short note")
        wait_for("The note is there.")
        wait_until(lambda: recorder_json("show", "last")["usage"]["input"] == 2000 + 4 * 300)
        tmux("send-keys", "C-c")
        wait_until(lambda: not tmux("list-sessions"))
    assert any("Someone else" in request.messages[0].text for request in provider.requests)

    session = recorder_json("show", "last")
    assert outline(session) == [
        (1, "Please make add really add", []),
        (1, "read", []),
        (1, "edit", ["calc.py"]),
        (1, "It adds now.", []),
        (2, "Now leave a short note", ["todo.txt"]),
        (2, "edit", ["note.md"]),
        (2, "The note is there.", []),
    ]
    assert session["steps"][4]["attribution"] == "person"
    assert [file["path"] for file in session["files"]] == ["calc.py", "note.md"]
    assert "+    return a + b" in recorder("diff", "last", "--step", 3).stdout
    assert (session["agent"], session["model"], session["exit_code"]) == ("opencode", "own/m1", 0)
    evidence = stored_evidence(store, session["id"])
    assert b"Someone else" not in evidence
    assert KEY.encode() not in evidence
    assert (Path.home() / ".local/share/opencode/opencode.db").exists()

    need_sandbox()
    (again,) = recorder_json("rerun", session["id"])
    assert again["lineage"]["matched"], again["lineage"]
    assert outline(recorder_json("show", again["id"])) == outline(session)


# How to give a prompt, and what to add to go on with the last conversation.
COMMANDS = {
    "opencode": ("run", "--continue"),
    "codex": ("exec --dangerously-bypass-approvals-and-sandbox", "resume --last"),
    "claude": ("--permission-mode=acceptEdits --print", "--continue"),
    "gemini": ("--yolo --skip-trust", "--resume=latest"),
    "cline": ("--act --auto-approve=true", None),
    "aider": ("--yes-always --no-git --no-stream --no-check-update --no-analytics calc.py", "--restore-chat-history"),
    "pi": ("--print", "--continue"),
}


@each_cli()
def test_a_resumed_conversation_counts_only_from_where_it_was_resumed(cli, project, monkeypatch):
    need_agent(cli)
    options, resume = COMMANDS[cli]
    flag = {"gemini": ["--prompt"], "aider": ["--message"]}.get(cli, [])
    monkeypatch.setenv("BROWSER", "true")
    with provider_for(cli, monkeypatch, FIX, NOTE):
        recorder("record", "--", cli, *options.split(), *flag, "Please make add really add")
        first = recorder_json("show", "last")
        assert (first["agent"], first["prompt"].strip('"')) == (cli, "Please make add really add")
        assert [files for _, kind, files in outline(first) if kind == "edit"] == [["calc.py"]]
        assert recorder_json("import", "--from", cli) == []
        if resume is None:
            return
        recorder("record", "--", cli, *options.split(), *resume.split(), *flag, "Now leave a short note")
    second = recorder_json("show", "last")
    assert [step["text"].strip('"') for step in second["steps"] if step["kind"] == "prompt"] == [
        "Now leave a short note"
    ]
    assert [files for _, kind, files in outline(second) if kind == "edit"] == [["note.md"]]
    replies = [2300] if cli == "aider" else [2900, 3200]
    assert second["usage"]["input"] + (second["usage"]["cache_read"] or 0) == sum(replies)

    if cli == "aider":  # its history does not tell which recording a restored chat was
        return
    assert recorder_json("import", "--from", cli) == []
    recorder("delete", first["id"])
    (whole,) = recorder_json("import", "--from", cli)
    assert f"A part of this conversation was also recorded, as {second['id'][:8]}." in whole["notes"]


@pytest.mark.parametrize(
    ("command", "cli"),
    [
        ("/opt/bin/claude --continue", "claude"),
        ("npx -y opencode-ai@latest", "opencode"),
        ("env A=b npx @openai/codex", "codex"),
        ("uvx --from aider-chat aider", "aider"),
        ("cat claude", None),
        ("env", None),
    ],
)
def test_an_agent_is_recognised_only_as_the_program(command, cli):
    assert cli_started_by(command.split()) == cli
