"""Finding agents, and what is known of one before it runs."""

import json
import pickle
import sys

import pytest

from recorder.agents.attachments import attached_files
from recorder.agents.registry import all_agents, find_agent
from recorder.model.errors import RecorderError
from recorder.model.folders import config_folder
from tests.agents.user_setup import KEY, set_up
from tests.agents_support import each_cli, make_task
from tests.support import recorder, recorder_json, write_files


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def define(text):
    write_files(".", {"recorder.toml": text})


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "no agent 'mine'"),
        ('[agents.mime]\ncommand = ["sh"]', "Did you mean 'mime'"),
        ('[agents.opencode]\ncommand = ["sh"]', "built in and cannot be redefined"),
        ('[agents.mine]\nextends = "opencod"', "for 'mine' to extend. Did you mean 'opencode'"),
        ('[agents.mine]\nextends = "b"\n[agents.b]\nextends = "mine"', "extends itself"),
        ('[agents.mine]\nextends = "pi"\ncommand = ["sh"]', "either 'command' or 'extends'"),
        ('[agents.mine]\nextends = "pi"\nprompt = "Be brief."', "Put {prompt} where it belongs"),
        ('[agents.mine]\ncomand = ["sh"]', "Did you mean 'command'"),
        ('[agents."a:b"]\ncommand = ["sh"]', "cannot name an agent"),
        ('[agents.mine]\ncommand = ["sh"]\nenv = {"A=B" = "x"}', "'A=B' cannot name a variable"),
    ],
)
def test_a_wrong_definition_is_explained(text, complaint):
    define(text)
    with pytest.raises(RecorderError, match=complaint):
        find_agent("mine")


def test_a_variant_of_a_command_gets_prompt_arguments_and_only_the_secrets_named(tmp_path, monkeypatch):
    script = 'printf "%s\\n" "$@" "$FLAG" "$ACME_API_KEY" "$OTHER_API_KEY" > seen.txt; cat >> seen.txt'
    command = 'command = ["sh", "{here}/agent.sh", "{model}", "{prompt}"]'
    write_files(config_folder(), {"recorder.toml": f"\ufeff[agents.mine]\r\n{command}\r\n", "agent.sh": script})
    define("""
        [agents.terse]
        extends = "mine"
        model = "small"
        prompt = "Be brief. {prompt}"
        args = ["--quick"]
        env = { FLAG = "on" }
        pass_env = ["ACME_API_KEY"]
    """)
    monkeypatch.setenv("ACME_API_KEY", "wanted")
    monkeypatch.setenv("OTHER_API_KEY", "withheld")
    task = make_task(tmp_path / "task", ["Keep {model} and $HOME."], {"a": ""})
    (session,) = recorder_json("run", task, "-a", "terse", "--no-sandbox")
    recorder("checkout", session["id"], "end")
    seen = (tmp_path / "end/seen.txt").read_text().splitlines()
    assert seen == ["small", "Be brief. Keep {model} and $HOME.", "--quick", "on", "wanted", ""]


def test_the_oracle_runs_each_turns_solution(tmp_path):
    task = make_task(tmp_path / "task", ["One.", "Two.", "Three."], {"a": ""})
    write_files(task, {"solution/solve.sh": "echo 1 >> a", "solution/solve-3.sh": "echo 3 >> a"})
    (session,) = recorder_json("run", task, "-a", "oracle", "--no-sandbox")
    recorder("checkout", session["id"], "end")
    assert (tmp_path / "end/a").read_text() == "1\n3\n"


def test_a_package_adds_an_agent(tmp_path, monkeypatch):
    files = {
        "acme_agent.py": "from recorder.agents.baselines import Nop\nclass Acme(Nop): pass",
        "acme-1.dist-info/METADATA": "Name: acme\nVersion: 1",
        "acme-1.dist-info/entry_points.txt": "[recorder.agents]\nacme = acme_agent:Acme\nbroken = acme_agent:Gone",
    }
    monkeypatch.setenv("PYTHONPATH", str(write_files(tmp_path / "site", files)))
    statuses = {status["name"]: status for status in recorder_json("agents")}
    assert statuses["acme"]["problems"] == []
    assert "does not load" in statuses["broken"]["problems"][0]
    (session,) = recorder_json("run", make_task(tmp_path / "task", ["Go."], {"a": ""}), "-a", "acme", "--no-sandbox")
    assert (session["agent"], session["exit_code"]) == ("acme", 0)


@each_cli()
def test_the_model_comes_from_the_flag_or_the_configuration_and_nowhere_else(cli, home, monkeypatch):
    with pytest.raises(RecorderError, match=f"No model is set.*-a {cli}:"):
        find_agent(cli).resolve_model(None, None)
    setup = set_up(cli, "", home, monkeypatch)
    assert find_agent(cli).resolve_model(None, None) == setup.model
    assert find_agent(cli).resolve_model("other/model", None) == "other/model"


@each_cli()
def test_the_fingerprint_follows_the_configuration_but_not_the_key(cli, home, monkeypatch):
    agent = find_agent(cli)
    bare = agent.fingerprint(scripted=False)
    key_file = home / set_up(cli, "", home, monkeypatch).key_file
    configured = agent.fingerprint(scripted=False)
    key_file.write_text(key_file.read_text().replace(KEY, "another-key"))
    assert agent.fingerprint(scripted=False) == configured != bare == agent.fingerprint(scripted=True)


def test_opencodes_project_variant_and_rules_count_and_only_the_keys_named_are_passed(home, tmp_path):
    config = '{/* a */ "model": "acme/big", "url": "http://x//y", "provider": {"key": "{env:ACME_TOKEN}",},}'
    write_files(home, {".config/opencode/opencode.json": config})
    write_files(tmp_path, {"ws/opencode.json": '{"model": "acme/project"}', "b.json": '{"model": "acme/variant"}'})
    define(f'[agents.b]\nextends = "opencode"\nenv = {{ OPENCODE_CONFIG = {json.dumps(str(tmp_path / "b.json"))} }}')
    agent = find_agent("opencode")
    assert agent.resolve_model(None, None) == "acme/big"
    assert agent.resolve_model(None, tmp_path / "ws") == "acme/project"
    assert find_agent("b").resolve_model(None, None) == "acme/variant"
    with pytest.raises(RecorderError, match="needs the provider"):
        agent.resolve_model("big", None)

    named = agent.credentials("anthropic/x")
    assert {"ACME_TOKEN", "ANTHROPIC_API_KEY"} <= named
    assert not {"OPENAI_API_KEY", "GITHUB_TOKEN"} & named
    before = agent.fingerprint(scripted=False)
    write_files(home, {".config/opencode/AGENTS.md": "Be brief."})
    assert agent.fingerprint(scripted=False) != before


def test_only_files_of_the_workspace_are_attached(tmp_path):
    workspace = write_files(tmp_path / "ws", {"a.py": "", "docs/b.md": "", "example.com": ""})
    write_files(tmp_path, {"secret": ""})
    (workspace / "link").symlink_to(tmp_path / "secret")
    prompt = f"See (@a.py), @./docs/b.md. Not me@example.com, @property, @docs, @../secret, @link, @{'x' * 5000} @a.py"
    assert attached_files(prompt, workspace) == ["a.py", "docs/b.md"]


def test_agents_can_be_sent_to_a_worker():
    define(f'[agents.mine]\ncommand = [{json.dumps(sys.executable)}]\n[agents.terse]\nextends = "opencode"')
    agents = all_agents()
    assert [agent.name for agent in pickle.loads(pickle.dumps(agents))][-4:] == ["oracle", "nop", "mine", "terse"]
