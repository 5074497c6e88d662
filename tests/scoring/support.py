"""Small tasks, run by shell commands that stand in as agents."""

import json
from pathlib import Path

from recorder.model.session import Contender
from recorder.running.batch import run_batch
from recorder.running.planning import plan_batch
from recorder.tasks.loading import load_task
from tests.support import shell_agents, write_files

FIX = "sed -i 's/a - b/a + b/' calc.py"
ADDS = {"name": "adds", "run": "grep -q 'a + b' calc.py"}


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml(item)}" for key, item in value.items()) + "}"
    return f"[{', '.join(map(toml, value))}]" if isinstance(value, list) else json.dumps(value)


def write_task(checks, files=None, name="calc", **tables):
    """In the current folder. Writing it again replaces the checks."""
    settings = "".join(f"{key} = {toml(value)}\n" for key, value in {"checks": checks, **tables}.items())
    base = {"instruction.md": "Fix add() in calc.py.", "workspace/calc.py": "def add(a, b):\n    return a - b\n"}
    return write_files(Path.cwd() / name, {**base, "task.toml": settings, **(files or {})})


def run_contenders(store, folder, contenders, options=None, repeats=1):
    plan = plan_batch(store, [load_task(folder)], [Contender.parse(each) for each in contenders], repeats, options)
    return run_batch(store, plan, jobs=1, retries=0)


def run_agents(store, folder, options=None, **scripts):
    """The finished sessions, by agent."""
    shell_agents(Path.cwd(), **scripts)
    return {session.agent: session for session in run_contenders(store, folder, scripts, options)}


def run_one(store, checks, script=FIX, files=None, options=None, **tables):
    return run_agents(store, write_task(checks, files, **tables), options, agent=script)["agent"]


def values(session):
    return {name: score.value for name, score in session.scores.items()}


def verdict(session):
    return session.outcome, session.cause
