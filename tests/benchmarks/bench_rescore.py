"""Rescoring 1,000 sessions: a new command check beside a copy for each, and a transcript check beside Inspect.

Run: python -m tests.benchmarks.bench_rescore
"""

import os
import random
import subprocess
from collections import Counter
from pathlib import Path

from recorder.model.files import Change
from recorder.store import Store
from recorder.store.blobs import read_blob, write_blob
from recorder.store.changes import append_changes, read_changes
from recorder.store.logs import read_log, save_log
from recorder.store.sessions import list_sessions, load_session, new_id, save_session
from recorder.store.steps import save_steps
from recorder.store.trees import read_tree
from tests.agents_support import make_task
from tests.benchmarks.measuring import isolated, make_tree, peer, report, side_by_side, time_once
from tests.support import RECORDER, recorder, write_files

SESSIONS, FILES, CHANGED_FILES, COPIES = 1000, 7000, 3, 5
SCRIPT = [{"read": "notes"}, {"shell": "echo more >> notes"}, {"shell": "cat notes"}, {"say": "It is done."}]
TRANSCRIPT_CHECK = "def says_done(session):\n    return 'done' in session.steps[-1].text\n"
INSPECT_LOG = """
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.log import write_eval_log
from inspect_ai.model import ModelOutput, ModelUsage, get_model

output = ModelOutput.from_content("mockllm", "It is done.")
output.usage = ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)  # or a tokenizer would be downloaded
model = get_model("mockllm/model", custom_outputs=[output])
(log,) = eval(Task(dataset=[Sample(input="Go.", target="done")]), model=model, display="none")
log.samples = [log.samples[0].model_copy(update={"id": n, "uuid": f"{n}"}) for n in range(1, %d + 1)]
write_eval_log(log, "samples.eval")
"""


def fill_store():
    """One session of real Opencode, and copies of it that each changed other files in other ways."""
    task = make_task(Path("task"), ["Add to the notes."], {"notes": "some\n"}, {"adds": [SCRIPT]})
    make_tree(task / "workspace", FILES)
    recorder("run", task, "-a", "opencode:scripted/adds")
    chance = random.Random(0)
    with Store() as store, store.writing():
        real = load_session(store, "last")
        log, at_s = read_log(store, real.id), read_changes(store, real.id)[-1].at_s
        files = sorted((path, entry) for path, entry in read_tree(store, real.setting.start_tree).items() if entry.blob)
        for n in range(SESSIONS - 1):
            copy = real.model_copy(update={"id": new_id(), "slot": None})
            save_session(store, copy)
            save_log(store, copy.id, log)
            save_steps(store, copy.id, real.steps)
            changes = []
            for path, entry in chance.sample(files, CHANGED_FILES):
                edited = write_blob(store, read_blob(store, entry.blob) + b"# edit %d\n" % n)
                changes.append(Change(at_s, 1, path, entry, entry._replace(blob=edited)))
            append_changes(store, copy.id, changes)


def require_all_passed(name):
    with Store() as store:
        values = Counter(session.scores[name].value for session in list_sessions(store))
    assert values == {1: SESSIONS}, values


def command_check():
    ours = time_once([RECORDER, "rescore", "--check", "test -f notes"])
    require_all_passed("test -f notes")
    (copy,) = side_by_side([["sh", "-c", "cp -a task/workspace copy && rm -rf copy"]], rounds=COPIES)
    print(f"A new command check, sandboxed: {ours}\nOne cp -a and removal, of {COPIES}: {copy}")
    ratio = copy.wall_s * SESSIONS / ours.wall_s
    report(f"Beside {SESSIONS:,} copies, estimated", f"{ratio:.0f}x", "50x", ratio >= 50)


def transcript_check():
    check = '[[checks]]\nname = "says-done"\npython = "tests/habits.py:says_done"'
    write_files("task", {"task.toml": check, "tests/habits.py": TRANSCRIPT_CHECK})
    commands = [[RECORDER, "rescore", "--force"]]
    if inspect := peer("inspect"):
        subprocess.run([Path(inspect).resolve().with_name("python"), "-c", INSPECT_LOG % SESSIONS], check=True)
        overwriting = ["--action", "overwrite", "--overwrite", "--display", "none"]
        commands.append([inspect, "score", "samples.eval", "--scorer", "includes", *overwriting])
    ours, *theirs = side_by_side(commands, rounds=3)
    require_all_passed("says-done")
    print(f"A Python check of the transcript, sandboxed: {ours}")
    for timing in theirs:
        print(f"inspect score, on samples of one message:    {timing}")
        ratio = timing.wall_s / ours.wall_s
        report("Beside Inspect", f"{ratio:.1f}x", "2x", ratio >= 2)


def main():
    with isolated() as scratch:
        os.chdir(scratch)
        fill_store()
        command_check()
        transcript_check()


if __name__ == "__main__":
    main()
