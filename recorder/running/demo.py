"""What the demo runs: three scripts that play a model through the real Opencode, on the task project-card."""

from recorder.agents.install import install_agent
from recorder.agents.registry import find_agent
from recorder.model.errors import RecorderError
from recorder.model.folders import builtin_tasks_folder
from recorder.model.script import SCRIPTED
from recorder.model.session import Contender
from recorder.running.planning import Plan, plan_batch
from recorder.store import Store
from recorder.tasks.loading import load_task

SCRIPTS = ("tidy", "overreach", "invents-syntax")
# Thought of after the run: is the view that nobody asked for still as its author left it?
LATER_CHECK = "grep -q 'TODO: decide how notes' soupault.toml"


def has_opencode() -> bool:
    try:
        find_agent("opencode").program()
    except RecorderError:
        return False
    return True


def plan_demo(store: Store) -> Plan:
    if not has_opencode():
        install_agent("opencode")
    contenders = [Contender(agent="opencode", model=SCRIPTED + script) for script in SCRIPTS]
    return plan_batch(store, [load_task(builtin_tasks_folder() / "project-card")], contenders)
