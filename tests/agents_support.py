"""Helpers for tests that run a real agent CLI."""

import os

import pytest

from recorder.agents.registry import find_agent
from tests.support import missing


def need_agent(name):
    """The agent, if its pinned copy is installed. CI requires Opencode, and the others under RECORDER_ALL_AGENTS."""
    agent = find_agent(name)
    if not agent.package.marker.exists():
        required = name == "opencode" or os.environ.get("RECORDER_ALL_AGENTS")
        (missing if required else pytest.skip)(f"{name} is not installed: recorder agents install {name}")
    return agent
