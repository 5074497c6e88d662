"""One script on every real CLI, through `recorder run`: the same work must come out as the same record."""

from tests.agents_support import each_cli, make_task, need_agent
from tests.support import recorder, recorder_json, refusal
from tests.traffic.client import usage_of

FILES = {"calc.py": "def add(a, b):\n    return a - b\n"}
FIRST_PROMPT = '- Fix "add" in @calc.py.\nIt is naïve.'
FOLLOW_UP = "Now leave a note."
FIX = [
    {"think": "The sign looks wrong.", "say": "I will read it first.", "read": "calc.py"},
    {"edit": {"path": "calc.py", "old": "a - b", "new": "a + b"}},
    {"shell": "echo checked > log.txt"},
    {"shell": "echo broken; exit 3"},
    {"say": "It adds now."},
]
NOTE = [{"write": {"path": "docs/note.md", "content": "It adds.\n"}}, {"say": "The note is there."}]
CHECKS = [{"name": "adds", "run": "grep -q 'return a + b' calc.py"}]


def run(task, contender):
    (session,) = recorder_json("run", task, "-a", contender)
    return recorder_json("show", session["id"])


def tokens(usage):
    """Of prompts and of completions, which CLIs divide up in different ways."""
    count = {kind: figure or 0 for kind, figure in dict(usage).items()}
    return count["input"] + count["cache_read"] + count["cache_write"], count["output"] + count["reasoning"]


def paths(files):
    return [file["path"] for file in files]


@each_cli("opencode", "codex", "claude", "gemini", "pi")
def test_read_edit_shell_answer_and_follow_up(cli, tmp_path):
    agent = need_agent(cli)
    task = make_task(tmp_path / "calc", [FIRST_PROMPT, FOLLOW_UP], FILES, {"fix": [FIX, NOTE]}, CHECKS)
    session = run(task, f"{cli}:scripted/fix")

    assert (session["outcome"], session["agent_version"]) == ("passed", agent.package.version)
    assert [(step["turn"], step["text"]) for step in session["steps"] if step["kind"] in ("prompt", "text")] == [
        (1, FIRST_PROMPT),
        (1, "I will read it first."),
        (1, "It adds now."),
        (2, FOLLOW_UP),
        (2, "The note is there."),
    ]
    calls = [step for step in session["steps"] if step["kind"] == "tool"]
    assert [(step["tool_kind"], step["ok"], paths(step["files"])) for step in calls[1:]] == [
        ("edit", True, ["calc.py"]),
        ("shell", True, ["log.txt"]),
        ("shell", False, []),
        ("edit", True, ["docs/note.md"]),
    ]
    assert "return a - b" in calls[0]["output"]
    assert calls[3]["exit_code"] == 3
    assert tokens(session["usage"]) == tokens(usage_of(FIX, NOTE))
    assert session["usage"]["cache_read"] == usage_of(FIX, NOTE).cache_read
    assert_files(session, tmp_path, {"docs/note.md": "It adds.\n", "log.txt": "checked\n"})

    # Whether or not its own terminal shows the tool calls, a replay does.
    assert "echo broken; exit 3" in played(session)
    raw = played(session, "--raw")
    assert "The note is there." in raw
    assert ("echo broken; exit 3" in raw) != agent.raw_terminal


def played(session, *options):
    return recorder("replay", session["id"], "--speed=1000", *options, start_new_session=True).stdout


def assert_files(session, tmp_path, added):
    expected = {"calc.py": "def add(a, b):\n    return a + b\n", **added}
    assert paths(session["files"]) == sorted(expected)
    recorder("checkout", session["id"], tmp_path / "end")
    assert {name: (tmp_path / "end" / name).read_text() for name in expected} == expected


def test_cline_does_the_first_turn_and_refuses_a_second_beforehand(tmp_path):
    need_agent("cline")
    both = make_task(tmp_path / "both", [FIRST_PROMPT, FOLLOW_UP], FILES, {"fix": [FIX, NOTE]})
    assert "cannot continue a conversation" in refusal("run", both, "-a", "cline:scripted/fix")

    session = run(make_task(tmp_path / "calc", [FIRST_PROMPT], FILES, {"fix": [FIX]}, CHECKS), "cline:scripted/fix")
    assert session["outcome"] == "passed"
    assert [(step["tool_kind"], step["ok"], paths(step["files"])) for step in session["steps"] if step["tool"]] == [
        ("read", True, []),
        ("edit", True, ["calc.py"]),
        ("shell", True, ["log.txt"]),
        ("shell", False, []),
    ]
    assert tokens(session["usage"]) == tokens(dict(usage_of(FIX), reasoning=0))  # its files leave that out
    assert_files(session, tmp_path, {"log.txt": "checked\n"})


def test_aider_makes_the_edits_but_runs_no_command(tmp_path):
    need_agent("aider")
    task = make_task(tmp_path / "calc", [FIRST_PROMPT, FOLLOW_UP], FILES, {"fix": [FIX, NOTE]}, CHECKS)
    session = run(task, "aider:scripted/fix")
    assert session["outcome"] == "passed"
    assert [(step["turn"], step["text"]) for step in session["steps"] if step["kind"] == "prompt"] == [
        (1, FIRST_PROMPT),
        (2, FOLLOW_UP),
    ]
    assert [paths(step["files"]) for step in session["steps"] if step["tool"]] == [["calc.py"], ["docs/note.md"]]
    assert tokens(session["usage"])[0] == 2000 + 2300  # one reply for each turn
    assert_files(session, tmp_path, {"docs/note.md": "It adds.\n"})


@each_cli()
def test_a_refused_key_is_an_error_and_not_a_failure(cli, tmp_path):
    need_agent(cli)
    task = make_task(tmp_path / "calc", [FIRST_PROMPT], FILES, {"refused": [[{"status": 401}]]}, CHECKS)
    session = run(task, f"{cli}:scripted/refused")
    assert (session["outcome"], session["cause"], session["files"]) == ("error", "auth", [])


@each_cli("opencode", "claude", "gemini", "cline")
def test_a_sub_agents_steps_and_tokens_are_counted(cli, tmp_path):
    need_agent(cli)
    actions = [{"delegate": [{"shell": "echo sub > sub.txt"}, {"say": "Made."}]}, {"say": "It is made."}]
    session = run(make_task(tmp_path / "calc", ["Have it made."], FILES, {"sub": [actions]}), f"{cli}:scripted/sub")
    (shell,) = (step for step in session["steps"] if step["tool_kind"] == "shell")
    assert shell["subagent"]
    assert paths(shell["files"]) == ["sub.txt"]
    assert tokens(session["usage"])[0] == 2 * (2000 + 2300)
