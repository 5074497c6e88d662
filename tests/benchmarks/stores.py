"""Made-up stores of three sizes, for timing every way in. No other benchmark uses them."""

import json
import os
import random
import subprocess
from pathlib import Path
from typing import NamedTuple

from recorder.model.score import Score
from recorder.model.session import Setting
from recorder.model.transcript import DescribedEdit, FileSummary, Step
from recorder.store import Store
from recorder.store.steps import save_steps
from tests.analysis.support import add
from tests.benchmarks.measuring import make_tree, source_lines
from tests.support import RECORDER, git, recorder_json

STEPS_EACH = 100


class Size(NamedTuple):
    name: str
    sessions: int
    files: int
    terminal_bytes: int


SIZES = [Size("small", 20, 70, 10**6), Size("tenth", 1000, 7000, 10**8), Size("large", 10_000, 70_000, 10**9)]


def made_up_steps(chance, lines):
    def code(count):
        start = chance.randrange(len(lines) - count)
        return "".join(lines[start : start + count])

    yield Step(n=1, turn=1, kind="prompt", text=code(8), started_s=0)
    for n in range(2, STEPS_EACH + 1):
        kind, path = chance.choice(["text", "read", "shell", "edit"]), f"src/module{chance.randrange(40)}.py"
        shared = {"n": n, "turn": 1, "started_s": n * 2, "duration_s": chance.random() * 2, "context_tokens": n * 900}
        if kind == "text":
            yield Step(kind="text", text=code(4), **shared)
            continue
        edits = [DescribedEdit(path=path, old=code(2), new=code(3))] if kind == "edit" else []
        text = f"pytest -q {path}" if kind == "shell" else path
        yield Step(kind="tool", tool=kind, tool_kind=kind, text=text, output=code(10), ok=True, edits=edits, **shared)


def add_history(path, sessions):
    """Five contenders on many tasks, four times each."""
    chance, lines = random.Random(sessions), [line.decode(errors="replace") for line in source_lines()]
    with Store(path) as store:
        for n in range(sessions):
            passed = chance.random() < 0.5 + n % 5 / 10
            with store.writing():
                (id,) = add(
                    store,
                    f"agent-{n % 5}:provider/model-{n % 5}",
                    f"task-{n // 20}",
                    "e" if chance.random() < 0.03 else chance.choice("pppc") if passed else "f",
                    cost=chance.random(),
                    calls=(75, chance.randrange(4)),
                    duration_s=chance.uniform(20, 400),
                    prompt=lines[n],
                    imported=True,
                    setting=Setting(),
                    files=[FileSummary(path=f"src/module{k}.py", status="modified", added=9) for k in range(5)],
                    scores={name: Score(value=float(passed), reason=lines[n + 1]) for name in ("builds", "tests")},
                )
                save_steps(store, id, list(made_up_steps(chance, lines)))


def recorded(folder, *command):
    subprocess.run([RECORDER, "record", "--quiet", "--", *map(str, command)], cwd=folder, check=True)
    return recorder_json("list", "--limit", 1)[0]["id"]


def make_store(folder: Path, size: Size):
    """Returns the names that the cases use. A folder that was made earlier is used again."""
    names = folder / "names.json"
    if not names.exists():
        (folder / "empty").mkdir(parents=True)
        os.environ["RECORDER_DB"] = str(folder / "store.db")
        add_history(folder / "store.db", size.sessions)
        tree = make_tree(folder / "tree", size.files, seed=1)
        git(tree, "init")
        lines = random.Random(1).choices(source_lines(), k=25_000)
        (folder / "output").write_bytes(b"".join(b"\x1b[1;3%dm%s\x1b[m" % (len(x) % 8, x) for x in lines)[: 10**6])
        (real,) = recorder_json("run", "project-card", "-a", "opencode:scripted/tidy", "--tape")
        found = {
            "real": real["id"],
            "long": recorder_json("list", "--task", "task-0", "--limit", 1)[0]["id"],
            "wide": recorded(tree, "sh", "-c", "echo '# more' >> part0/package0/module0/file0.py"),
            "loud": recorded(folder / "empty", "cat", *[folder / "output"] * (size.terminal_bytes // 10**6)),
        }
        names.write_text(json.dumps(found))
    return json.loads(names.read_text())
