"""A session of a real CLI, taped on its way to a provider that is then gone."""

from pathlib import Path

from tests.agents.user_setup import set_up
from tests.agents_support import make_task, need_agent, script_of
from tests.support import files_in, need_sandbox, recorder, recorder_json
from tests.traffic.provider import Provider

FILES = {"calc.py": "def add(a, b):\n    return a - b\n", "notes.txt": "Mind the sign.\n"}
FIX = [
    {"think": "The notes may say.", "say": "I will read first.", "read": "notes.txt"},
    {"read": "calc.py"},
    {"edit": {"path": "calc.py", "old": "a - b", "new": "a + b"}},
    {"shell": "date; echo checked | tee log.txt"},
    {"say": "It adds now."},
]
NOTE = [{"write": {"path": "done.md", "content": "It adds.\n"}}, {"say": "The note is there."}]
PROMPTS = ["Make add really add.", "Now leave a note."]
CHECKS = [{"name": "adds", "run": "grep -q 'a + b' calc.py"}]


def calc_task(tmp_path, **scripts):
    return make_task(tmp_path / "calc", PROMPTS, FILES, scripts, CHECKS)


def provider_for(cli, task, monkeypatch, *turns):
    need_agent(cli)
    need_sandbox()
    provider = Provider(script_of(*turns), Path("/workspace"), task / "workspace")
    set_up(cli, provider.url, Path.home(), monkeypatch)
    return provider


def shown(*command):
    (session,) = recorder_json(*command)
    return recorder_json("show", session["id"])


def files_of(session, tmp_path, *options):
    folder = tmp_path / f"checkout-{len(list(tmp_path.iterdir()))}"
    recorder("checkout", session["id"], folder, *options)
    return files_in(folder)


def step_of(session, kind, words):
    return next(
        step["n"] for step in session["steps"] if kind in (step["kind"], step["tool_kind"]) and words in step["text"]
    )
