"""Where each CLI also looks for settings, keys and past sessions."""

import json
import os
from pathlib import Path

import pytest

from recorder.agents.agent import Live
from recorder.agents.registry import find_agent
from recorder.model.credentials import credential_values
from tests.agents.user_setup import KEY, setup_of
from tests.support import write_files


@pytest.mark.parametrize("folder", [".opencode", "named"])
def test_opencodes_other_folders_come_before_its_usual_one(folder, home, monkeypatch):
    monkeypatch.setenv("OPENCODE_CONFIG_DIR", str(home / "named"))
    settings = {"model": "acme/other", "provider": {"acme": {"options": {"apiKey": KEY}}}}
    write_files(home, {".config/opencode/opencode.json": '{"model": "acme/usual"}'})
    write_files(home, {f"{folder}/opencode.json": json.dumps(settings)})
    agent = find_agent("opencode")
    assert agent.resolve_model(None, None) == "acme/other"
    assert KEY.encode() in credential_values({}, agent.credential_files())
    before = agent.fingerprint(scripted=False)
    write_files(home, {f"{folder}/agents/reviewer.md": "Be strict."})
    assert agent.fingerprint(scripted=False) != before


@pytest.mark.parametrize("named", ["~/.config/opencode/keys/acme", "keys/acme"])
def test_a_key_that_opencode_reads_from_a_file_is_known(named, home):
    settings = {"provider": {"acme": {"options": {"apiKey": f"{{file:{named}}}"}}}}
    write_files(home / ".config/opencode", {"opencode.json": json.dumps(settings), "keys/acme": f"{KEY}\r\n"})
    assert credential_values({}, find_agent("opencode").credential_files()) == [KEY.encode()]


def test_opencodes_model_may_name_a_variable(home, monkeypatch):
    monkeypatch.setenv("MY_MODEL", "acme/big")
    write_files(home, {".config/opencode/opencode.json": '{"model": "{env:MY_MODEL}"}'})
    assert find_agent("opencode").resolve_model(None, None) == "acme/big"


def test_opencodes_catalogue_names_a_providers_key(home):
    catalogue = {"alibaba": {"env": ["DASHSCOPE_API_KEY"]}, "other": {"env": ["OTHER_TOKEN"]}}
    write_files(home, {".cache/opencode/models.json": json.dumps(catalogue)})
    named = find_agent("opencode").credentials("alibaba/qwen")
    assert "DASHSCOPE_API_KEY" in named and "OTHER_TOKEN" not in named


@pytest.mark.parametrize(
    ("provider", "variable"),
    [
        ("kimi-coding", "KIMI_API_KEY"),
        ("moonshotai-cn", "MOONSHOT_API_KEY"),
        ("google-vertex", "GOOGLE_CLOUD_API_KEY"),
        ("cloudflare-ai-gateway", "CLOUDFLARE_API_KEY"),
    ],
)
def test_pi_gets_the_key_that_it_reads(provider, variable):
    assert variable in find_agent("pi").credentials(f"{provider}/model")


@pytest.mark.parametrize(
    ("cli", "name"),
    [("codex", ".codex/.env"), ("codex", ".codex/.credentials.json"), ("cline", ".cline/data/secrets.json")],
)
def test_keys_beside_the_login_are_masked(cli, name, home):
    write_files(home, {name: f'"api_key": "{KEY}"'})
    assert KEY.encode() in credential_values({}, find_agent(cli).credential_files())


@pytest.mark.parametrize(
    ("cli", "folder"),
    [
        ("codex", ".codex/shell_snapshots"),
        ("claude", ".claude/shell-snapshots"),
        ("claude", ".claude/session-env"),
        ("opencode", ".local/share/opencode/plans"),
    ],
)
def test_what_past_sessions_left_counts_as_history(cli, folder):
    assert folder in find_agent(cli).history


def test_clines_data_folder_can_move_by_itself(home, monkeypatch):
    monkeypatch.setenv("CLINE_DATA_DIR", str(home / "moved"))
    setup = setup_of("cline")
    write_files(home, {"moved/settings/providers.json": json.dumps(setup.files[setup.key_file])})
    agent = find_agent("cline")
    assert agent.resolve_model(None, None) == setup.model
    assert "moved/settings/providers.json" in agent.logins and "moved/sessions" in agent.history


@pytest.mark.parametrize("moved_by", ["variable", "setting"])
def test_pis_sessions_can_move_by_themselves(moved_by, home, tmp_path, monkeypatch):
    if moved_by == "variable":
        monkeypatch.setenv("PI_CODING_AGENT_SESSION_DIR", "~/moved")
    else:
        write_files(home, {".pi/agent/settings.json": '{"sessionDir": "~/moved"}'})
    write_files(home, {"moved/2027_abc.jsonl": json.dumps({"type": "session", "cwd": os.fspath(tmp_path)})})
    assert list(find_agent("pi").live_conversations(Live(tmp_path, 0, Path()))) == ["abc"]
