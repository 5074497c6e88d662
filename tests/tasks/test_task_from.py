"""`task from` on sessions that are quick to make: plain commands, and logs that the tests write."""

import gzip
import json
import os

import pytest

from recorder.tasks.loading import load_task
from tests.support import files_in, git, need, recorder, recorder_json, refusal, shell_agents, write_files

TEST = 'test "$(cat answer)" = 42\n'


@pytest.fixture
def project(tmp_path):
    folder = write_files(tmp_path / "project", {"answer": "41\n", "tests/old.sh": "true\n", ".gitignore": "data/\n"})
    git(folder, "init", "-q")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "First")
    return folder


def import_log(folder, cwd, *turns):
    """A log in Claude Code's format. Each turn is a prompt and then its tool calls."""
    messages = []
    for prompt, *calls in turns:
        messages.append(("user", prompt))
        for tool, arguments in calls:
            call = f"call-{len(messages)}"
            messages.append(("assistant", [{"type": "tool_use", "id": call, "name": tool, "input": arguments}]))
            messages.append(("user", [{"type": "tool_result", "tool_use_id": call, "content": "Done."}]))
    lines = [
        {
            "type": role, "sessionId": "one", "uuid": f"m{n}", "parentUuid": f"m{n - 1}" if n else None, "cwd": str(cwd),
            "timestamp": f"2026-01-01T10:00:{n:02}Z", "message": {"id": f"m{n}", "role": role, "content": content},
        }
        for n, (role, content) in enumerate(messages)
    ]  # fmt: skip
    recorder("import", write_files(folder, {"log.jsonl": "".join(f"{json.dumps(x)}\n" for x in lines)}) / "log.jsonl")


def bash(command):
    return "Bash", {"command": command}


def edit(path, old, new):
    return "Edit", {"file_path": str(path), "old_string": old, "new_string": new}


def write(path, content):
    return "Write", {"file_path": str(path), "content": content}


def fix(project):
    return edit(project / "answer", "41", "42"), write(project / "tests/new.sh", TEST)


def make(folder, *options):
    return recorder_json("task", "from", "last", folder, *options)


def test_the_solution_leaves_exactly_the_files_that_the_session_left(project, tmp_path):
    write_files(project, {"gone": "", "was-folder/a": "", "was-file": "", "run.sh": "", "same": "x"})
    (project / "was-link").symlink_to("same")
    script = """rm -r gone was-folder was-file was-link; echo > was-folder; mkdir was-file; echo > was-file/a
        echo y > was-link; chmod +x run.sh; ln -s same link; printf '\\0\\377\\r\\n' > "-it's [é]*"; echo > "$(printf '\\377')"
        echo out/ >> .gitignore; mkdir out; echo > out/built"""
    recorder("record", "--", "sh", "-c", script, cwd=project)
    made = make(tmp_path / "task")
    assert made["to_do"][0] == "Write the prompt in instruction.md: the session has none."
    assert not made["report"]["sound"] and made["report"]["oracle"]["in-scope"]["value"] == 1
    recorder("run", tmp_path / "task", "-a", "oracle")
    recorder("checkout", "last", tmp_path / "solved")
    kept = {path: state for path, state in files_in(project).items() if path.split("/")[0] not in (".git", "out")}
    assert files_in(tmp_path / "solved") == kept


def test_a_key_in_an_archive_stays_out_of_the_task(project, tmp_path):
    write_files(project, {"backup.gz": gzip.compress(b"ghp_" + b"a1B2" * 9), "plain.gz": gzip.compress(b"words")})
    recorder("record", "--", "touch", "new", cwd=project)
    assert make(tmp_path / "task")["redacted"] == ["workspace/backup.gz (GitHub token (the whole file))"]
    assert (tmp_path / "task/workspace/backup.gz").read_bytes() == b"[REDACTED]"
    assert gzip.decompress((tmp_path / "task/workspace/plain.gz").read_bytes()) == b"words"


def test_a_later_turn_starts_from_the_files_as_they_were_then(tmp_path):
    """The session was given a task, whose checks come along, and was corrected in its second turn."""
    toml = "".join(f"[[turns]]\nprompt = '{word}'\n" for word in ("two", "three"))
    for n, word in enumerate(("one", "two", "three"), 1):
        toml += (
            f"[[checks]]\nname = '{word}'\nrun = 'sh $TESTS/has.sh {word}'\nafter_turn = {n}\ncorrection = 'again'\n"
        )
    write_files(tmp_path / "given", {"instruction.md": "one", "task.toml": toml, "tests/has.sh": "grep $1 said"})
    shell_agents(tmp_path, slow='case "$(cat)" in one) echo one;; again) echo two;; three) echo three;; esac >> said')
    assert recorder_json("run", "given", "-a", "slow", cwd=tmp_path)[0]["corrections"] == 1
    made = make(tmp_path / "task", "--turn", 2)
    task = load_task(tmp_path / "task")
    assert made["report"]["sound"] and task.prompts == ["two", "three"] and task.start.hide == [tmp_path / "given"]
    assert [(check.name, check.after_turn) for check in task.checks] == [("two", 1), ("three", 2), ("in-scope", None)]
    assert (tmp_path / "task/workspace/said").read_text() == "one\n"
    assert "has no turn 5; its last is 4" in refusal("task", "from", "last", tmp_path / "none", "--turn", 5)
    assert "Leave out --commit" in refusal("task", "from", "last", tmp_path / "none", "--commit", "HEAD", status=2)
    assert not (tmp_path / "none").exists()


def test_a_copy_with_ignored_files_gives_a_setup_and_keeps_its_check(project, tmp_path):
    need("npm")
    package = {"package.json": '{"dependencies": {"left": "file:left"}}', "left/package.json": '{"name": "left"}'}
    write_files(project / "web", {**package, "node_modules/left/package.json": "{}"})
    write_files(project, {"signing.p12": b"\0key"})
    shell_agents(tmp_path, fixes=f"echo 42 > answer; cat > tests/new.sh <<'E'\n{TEST}E\nrm tests/old.sh")
    check = "test -d web/node_modules/left && ! test -e tests/old.sh && sh tests/new.sh"
    recorder("run", "--prompt", "Fix it.", "--workspace", project, "--check", check, "-a", "fixes", cwd=tmp_path)
    made = make(tmp_path / "task")
    assert made["setup"] == "(cd ./web && npm install)" and made["report"]["sound"]
    assert not [path for path in files_in(tmp_path / "task") if "node_modules" in path or path.endswith(".p12")]
    shell_agents(tmp_path, leaves_the_tests="echo 42 > answer")
    assert recorder_json("run", "task", "-a", "leaves_the_tests", cwd=tmp_path)[0]["outcome"] == "passed"


@pytest.mark.parametrize(("command", "is_needed"), [("sh tests/new.sh", False), ("node_modules/.bin/jest", True)])
def test_a_setup_that_fails_loses_no_check(project, tmp_path, command, is_needed):
    write_files(project, {"package-lock.json": "not JSON"})
    git(project, "add", "-A")
    git(project, "commit", "-qm", "Second")
    (project / "node_modules").mkdir()
    import_log(tmp_path, project, ["Fix it.", *fix(project), bash(command)])
    made = make(tmp_path / "task", "--commit", "HEAD", "--trust")
    assert made["commands"] == [command] and made["report"]["sound"] != is_needed
    assert load_task(tmp_path / "task").start.setup == ("npm ci" if is_needed else None)
    assert 'setup = "npm ci"' in (tmp_path / "task/task.toml").read_text()


def test_nothing_of_an_imported_session_runs_without_trust(project, tmp_path):
    ran = tmp_path / "ran"
    first = [f"Fix {project}/answer.", write(project / "tests/new.sh", f"touch {ran}; {TEST}")]
    second = ["Go on.", fix(project)[0], edit(project / "answer", "absent", ""), write(tmp_path / "outside", "")]
    import_log(tmp_path, project, first, [*second, bash(f"cd {project} && sed -i s/a/b/ x; sh tests/new.sh | tail")])
    made = make(tmp_path / "task", "--commit", "HEAD", "--no-sandbox")
    assert made["report"] is None and made["commands"] == ["sh tests/new.sh"] and not ran.exists()
    assert "do not fit that commit: answer (step 5)" in " ".join(made["to_do"])
    assert load_task(tmp_path / "task").prompts == ["Fix ./answer.", "Go on."]
    assert "outside" not in repr(files_in(tmp_path / "task"))
    recorder("task", "check", tmp_path / "task")


def test_an_imported_session_needs_a_commit_that_is_here(project, tmp_path):
    import_log(tmp_path, "/elsewhere/tests", ["Fix it.", edit("/elsewhere/tests/old.sh", "true", "false")])
    command = ("task", "from", "last", tmp_path / "task")
    assert "with --commit" in refusal(*command)
    assert "/elsewhere/tests is in no repository here. Name one with --repo" in refusal(*command, "--commit", "HEAD")
    assert "has no commit 'nope'" in refusal(*command, "--commit", "nope", "--repo", project)
    assert not (tmp_path / "task").exists()
    recorder(*command, "--commit", "HEAD", "--repo", project / "tests")
    assert os.listdir(tmp_path / "task/workspace") == ["old.sh"]


def test_a_log_that_names_its_commit_needs_no_option(project, tmp_path):
    start = git(project, "rev-parse", "HEAD").strip()
    write_files(project, {"answer": "42\n"})
    git(project, "commit", "-qam", "The answer")
    patch = "*** Begin Patch\n*** Update File: answer\n@@\n-41\n+42\n*** End Patch"
    records = [
        ("session_meta", {"id": "one", "cwd": str(project), "cli_version": "1", "git": {"commit_hash": start}}),
        ("event_msg", {"type": "user_message", "message": "Fix it."}),
        ("response_item", {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Fix it."}]}),
        ("response_item", {"type": "custom_tool_call", "name": "apply_patch", "call_id": "a", "input": patch}),
        ("response_item", {"type": "custom_tool_call_output", "call_id": "a", "output": "Success."}),
    ]
    lines = (json.dumps({"timestamp": "2026-01-01T10:00:00Z", "type": kind, "payload": x}) for kind, x in records)
    recorder("import", write_files(tmp_path, {"log.jsonl": "\n".join(lines)}) / "log.jsonl")
    make(tmp_path / "task")
    assert (tmp_path / "task/workspace/answer").read_text() == "41\n"
    assert (tmp_path / "task/solution/turn-1/answer").read_text() == "42\n"


def test_a_secret_goes_from_every_file_unless_it_is_to_stay(project, tmp_path):
    secret = "Tr0ub4dor-x9Lq"
    calls = [write(project / "tests/new.sh", f"grep {secret} answer"), write(project / "answer", f"{secret} Acme")]
    turns = ["Use it.", *calls], [f"Log in with {secret}", bash(f"DB_PASSWORD={secret} sh tests/new.sh")]
    import_log(tmp_path, project, *turns)
    said = recorder("task", "from", "last", tmp_path / "task", "--commit", "HEAD", "--redact", "Acme").stdout
    assert "Secrets removed" in said and secret not in said
    assert not any(word in repr(files_in(tmp_path / "task")) for word in (secret, "Acme"))
    assert make(tmp_path / "own", "--commit", "HEAD", "--no-redact", "--trust")["report"]["sound"]
    assert secret in (tmp_path / "own/solution/turn-1/answer").read_text()


def test_a_folder_that_is_not_empty_is_left_alone(project, tmp_path):
    recorder("record", "--", "true", cwd=project)
    before = files_in(project)
    for target in (project, project / "answer"):
        assert "not an empty folder" in refusal("task", "from", "last", target)
    assert files_in(project) == before
    (tmp_path / "empty").mkdir()
    assert "the session changed no files" in " ".join(make(tmp_path / "empty")["to_do"])
