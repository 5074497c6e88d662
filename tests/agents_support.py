"""Helpers for tests that run a real agent CLI."""

import os

import pytest
import tomli_w

from recorder.agents.names import CLIS
from recorder.agents.registry import find_agent
from recorder.model.script import Script
from recorder.store.logs import read_log
from recorder.store.terminal import read_events
from tests.support import missing, write_files


def need_agent(name):
    """The agent, if its pinned copy is installed. CI requires Opencode, and the others under RECORDER_ALL_AGENTS."""
    agent = find_agent(name)
    if not agent.package.marker.exists():
        required = name == "opencode" or os.environ.get("RECORDER_ALL_AGENTS")
        (missing if required else pytest.skip)(f"{name} is not installed: recorder agents install {name}")
    return agent


def each_cli(*names):
    """Runs a test on each of the CLIs, all by default. Those that are not installed are skipped."""
    return pytest.mark.parametrize("cli", names or CLIS)


def script_of(*turns):
    return Script(turns=[{"actions": actions} for actions in turns])


def make_task(folder, prompts, files, scripts=None, checks=()):
    """A task folder. `scripts` has each script's turns by its name."""
    spec = {"turns": [{"prompt": prompt} for prompt in prompts[1:]], "checks": list(checks)}
    written = {"instruction.md": prompts[0], "task.toml": tomli_w.dumps(spec)}
    written |= {f"workspace/{name}": content for name, content in files.items()}
    for name, turns in (scripts or {}).items():
        written[f"scripts/{name}.toml"] = tomli_w.dumps({"turns": [{"actions": actions} for actions in turns]})
    return write_files(folder, written)


def stored_evidence(store, session_id):
    """Every byte of a session's terminal and native log."""
    return b"".join([*(event.data for event in read_events(store, session_id)), *read_log(store, session_id).values()])
