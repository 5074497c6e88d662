"""The same script on each CLI must read as the same session."""

import pytest

from recorder.agents.logs import parse_log
from recorder.agents.parsing.json_text import CUT_SHORT
from recorder.model.errors import RecorderError
from tests.logs_support import calls, native_log, parsed, prompts, tokens

FIX = "Fix add() in calc.py and check it."
TYPED = '- Fix "add" in @calc.py, see @note.md.\nThanks é'
SESSIONS = ["opencode/db-rows.json", "opencode/export.json", "claude/session.jsonl", "codex/session.jsonl",
            "codex/session-code-mode.jsonl", "gemini/session.jsonl", "cline/session*.json", "pi/session.jsonl"]  # fmt: skip


@pytest.mark.parametrize("sample", SESSIONS)
def test_read_edit_run_and_answer(sample):
    transcript = parsed(sample)
    read, edit, shell = calls(transcript)
    assert read.text.endswith("calc.py") and "return a - b" in read.output
    assert (edit.tool_kind, edit.text) == ("edit", "calc.py")
    (described,) = edit.edits
    assert described.path == "calc.py" and "a - b" in described.old and "a + b" in described.new
    assert (shell.tool_kind, shell.exit_code) == ("shell", 0)
    assert shell.text == "python3 -B -c 'import calc; print(calc.add(2, 3))'"
    assert all(call.ok and call.duration_s > 0 for call in (read, edit, shell))
    assert read.ended_s < edit.started_s < edit.ended_s < shell.started_s
    assert read.context_tokens == 1000
    assert "Fix add() in calc.py" in prompts(transcript)[0]
    assert transcript.steps[-1].kind == "text" and transcript.answered
    assert transcript.native_id and transcript.model and not transcript.notes


@pytest.mark.parametrize(
    ("sample", "expected"),
    [
        ("opencode/db-rows.json", (3200, 800, 0, 160, 40)),
        ("opencode/export.json", (3200, 800, 0, 160, 40)),
        ("opencode/success.jsonl", (3200, 800, 0, 160, 40)),
        ("claude/session.jsonl", (12750, 1500, 750, 300, 0)),
        ("codex/session.jsonl", (13500, 1500, 0, 225, 75)),
        ("gemini/session.jsonl", (13500, 1500, None, 225, 75)),
        ("cline/session*.json", (9000, 1000, 0, 150, None)),
        ("pi/session.jsonl", (13500, 1500, 0, 300, None)),
        ("aider/two-turns", (4300, None, None, 85, None)),
    ],
)
def test_tokens_are_what_the_server_reported(sample, expected):
    assert tokens(parsed(sample)) == expected


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini", "pi"])
def test_only_what_the_person_typed_is_a_prompt(agent):
    assert prompts(parsed(f"{agent}/session.jsonl")) == [FIX, "And now say something else."]
    assert prompts(parsed(f"{agent}/faults")) == [TYPED]


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini", "cline", "pi"])
def test_each_way_for_a_call_to_fail(agent):
    _, mismatch, invented, misfit, exited = found = calls(parsed(f"{agent}/faults"))
    assert [call.ok for call in found] == [False] * 5
    assert (mismatch.tool_kind, mismatch.fault, mismatch.edits) == ("edit", "failed", [])
    assert (invented.tool, invented.fault) == ("frob", "unknown_tool")
    assert misfit.fault == "malformed"
    assert (exited.fault, exited.exit_code) == ("exit", 3)


@pytest.mark.parametrize("sample", [f"{agent}/refused" for agent in ("codex", "gemini", "cline", "pi", "aider")])
def test_a_refused_key_is_one_error_and_no_usage(sample):
    transcript = parsed(sample)
    assert [(step.kind, step.http_status) for step in transcript.steps] == [("prompt", None), ("error", 401)]
    assert prompts(transcript) == [TYPED]
    assert transcript.native_id and not transcript.answered and not transcript.requests


@pytest.mark.parametrize(
    ("sample", "input_tokens"),
    [("opencode/subagent-export-*", 4800), ("claude/delegating", 6700), ("codex/delegating", 4900),
     ("gemini/delegating", 6700), ("cline/delegating", 4600)],
)  # fmt: skip
def test_a_subagents_work_counts_once(sample, input_tokens):
    transcript = parsed(sample)
    assert tokens(transcript)[0] == input_tokens
    (delegated,) = (call for call in calls(transcript) if call.tool_kind == "delegate")
    theirs = [step for step in transcript.steps if step.subagent]
    assert [step.kind for step in theirs].count("prompt") == 1
    assert transcript.steps.index(delegated) < transcript.steps.index(theirs[0])
    assert transcript.steps[-1].subagent is None and transcript.answered


@pytest.mark.parametrize("sample", [*SESSIONS, "opencode/success.jsonl", "aider/two-turns"])
def test_a_byte_order_mark_crlf_and_a_banner_change_nothing(sample):
    log_format = sample.partition("/")[0]
    for opening in (b"\xef\xbb\xbf", b"[info] Exporting {1} session\r\n\r\n"):
        saved = {name: opening + data.replace(b"\n", b"\r\n") for name, data in native_log(sample).items()}
        assert parse_log(log_format, saved) == parsed(sample)


@pytest.mark.parametrize("sample", SESSIONS)
def test_a_log_cut_short_is_read_up_to_the_cut(sample):
    log = native_log(sample)
    name = max(log, key=lambda name: len(log[name]))
    log[name] = log[name][: log[name].rindex(b"now returns")]
    transcript = parse_log(sample.partition("/")[0], log)
    assert len(calls(transcript)) == 3
    assert transcript.notes == [CUT_SHORT]


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini", "pi"])
def test_a_call_without_a_result_is_unfinished(agent):
    lines = native_log(f"{agent}/session.jsonl")["session.jsonl"].splitlines(keepends=True)
    growing = (parse_log(agent, {"log": b"".join(lines[:n])}) for n in range(len(lines)))
    transcript = next(transcript for transcript in growing if calls(transcript))
    (call,) = calls(transcript)
    assert (call.ok, call.fault, call.duration_s, transcript.answered) == (None, "unfinished", None, False)


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini", "pi"])
def test_unknown_records_are_counted(agent):
    data = native_log(f"{agent}/session.jsonl")["session.jsonl"] + b'{"type": "novelty", "payload": {}}\n' * 2
    transcript = parse_log(agent, {"log": data})
    assert transcript.steps == parsed(f"{agent}/session.jsonl").steps
    assert transcript.unknown_records == {"novelty": 2}
    assert "novelty (2)" in transcript.notes[0]


def test_half_a_surrogate_pair_is_replaced():
    data = native_log("pi/session.jsonl")["session.jsonl"].replace(b"Second answer.", rb"\ud83d\ude00 \\ud83d \ud83d")
    assert parse_log("pi", {"log": data}).steps[-1].text == "😀 \\ud83d \ufffd"


def test_a_package_can_add_a_format(tmp_path, monkeypatch):
    with pytest.raises(RecorderError, match="'mine'"):
        parse_log("mine", {})
    (tmp_path / "mine-1.dist-info").mkdir()
    (tmp_path / "mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1\n")
    (tmp_path / "mine-1.dist-info/entry_points.txt").write_text(
        "[recorder.log_formats]\nmine = recorder.agents.pi.log:parse\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert parse_log("mine", native_log("pi/session.jsonl")) == parsed("pi/session.jsonl")
