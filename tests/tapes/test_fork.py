"""Real CLIs that take over a session in its middle."""

import pytest

from tests.agents_support import each_cli, need_agent
from tests.support import recorder, recorder_json, refusal, shell_agents
from tests.tapes.support import FIX, NOTE, PROMPTS, calc_task, files_of, provider_for, shown, step_of


def calls_in(request):
    return sum(len(message.calls) for message in request.messages)


@each_cli("opencode", "codex", "claude", "gemini", "pi")
def test_with_a_tape_the_provider_gets_the_conversation_and_no_earlier_request(cli, tmp_path, monkeypatch):
    task = calc_task(tmp_path)
    with provider_for(cli, task, monkeypatch, FIX, NOTE) as provider:
        parent = shown("run", task, "-a", cli, "--tape")
        original = [request for request in provider.requests if request.tools]
        provider.requests.clear()
        step = step_of(parent, "tool", "calc.py")  # it has read the file, and is about to edit it
        fork = shown("fork", parent["id"], "--step", step, "-a", cli)
    asked = [request for request in provider.requests if request.tools]
    assert asked[0].messages == original[2].messages
    assert list(map(calls_in, asked)) == [2, 3, 4, 4, 5]
    assert (fork["origin"], fork["outcome"]) == ("fork", "passed")
    assert (fork["lineage"]["parent"], fork["lineage"]["conversation"]) == (parent["id"], "exact")
    assert fork["usage"]["input"] == 5 * 300
    assert files_of(fork, tmp_path, "--step", 0) == files_of(parent, tmp_path, "--step", step)
    assert files_of(fork, tmp_path) == files_of(parent, tmp_path)
    assert shown("rerun", fork["id"])["lineage"]["matched"]


def test_after_an_answer_the_next_prompt_or_a_new_one_follows(tmp_path, monkeypatch):
    task = calc_task(tmp_path)
    with provider_for("opencode", task, monkeypatch, FIX, NOTE) as provider:
        parent = shown("run", task, "-a", "opencode", "--tape")
        answered, last = step_of(parent, "text", "It adds now."), len(parent["steps"])

        def first_request(*options):
            provider.requests.clear()
            fork = shown("fork", parent["id"], "-a", "opencode", *options)
            assert (fork["outcome"], fork["lineage"]["conversation"]) == ("passed", "exact")
            return [message.text for message in provider.requests[0].messages]

        assert first_request("--step", answered)[-2:] == ["It adds now.", PROMPTS[1]]
        assert first_request("--step", answered + 1)[-2:] == ["It adds now.", PROMPTS[1]]
        assert first_request("--step", last, "--prompt", "Shorter.")[-2:] == ["The note is there.", "Shorter."]
        assert first_request("--step", 0) == [PROMPTS[0]]
    assert "--prompt" in refusal("fork", parent["id"], "--step", last, "-a", "opencode", status=2)


@pytest.mark.parametrize("taped", [["--tape"], []])
def test_another_agent_gets_the_conversation_as_text_and_is_judged_on_all_the_work(taped, tmp_path, monkeypatch):
    need_agent("opencode")
    monkeypatch.chdir(shell_agents(tmp_path, listener="cat >> heard.txt"))
    parent = shown("run", calc_task(tmp_path, fix=[FIX, NOTE]), "-a", "opencode:scripted/fix", *taped)
    step = step_of(parent, "edit", "calc.py")
    fork = shown("fork", "last", "--step", step, "-a", "listener")
    assert (fork["outcome"], fork["lineage"]["conversation"], fork["usage"]["input"]) == ("passed", "text", None)
    assert files_of(fork, tmp_path, "--step", 0) == files_of(parent, tmp_path, "--step", step)
    heard = files_of(fork, tmp_path)["heard.txt"][1].decode()
    assert all(words in heard for words in (*PROMPTS, "Mind the sign.", "I will read first."))
    assert "log.txt" not in heard
    assert "handed over as text" in recorder("show", "last").stdout
    assert [each["agent"] for each in recorder_json("compare")["contenders"]] == ["opencode"]
    assert len(recorder_json("compare", "--include-forks")["contenders"]) == 2
