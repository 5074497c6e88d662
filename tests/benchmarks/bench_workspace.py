"""Snapshots beside git, on a tree of 70,000 files; and how the store grows over 100 sessions on one tree."""

import itertools
import os
import statistics
import subprocess
import time
from datetime import UTC, datetime

from recorder.model.session import Session
from recorder.store import Store
from recorder.store.changes import read_changes
from recorder.store.sessions import new_id, save_session
from recorder.workspace.folders import snapshot_folder
from recorder.workspace.watching import WorkspaceWatcher
from tests.benchmarks.measuring import isolated, make_tree, report, seconds_for, time_once
from tests.support import RECORDER, git


def delay_until_command(folder):
    began = time.time()
    done = subprocess.run([RECORDER, "record", "--", "date", "+%s.%N"], cwd=folder, capture_output=True, check=True)
    return float(done.stdout) - began


def second_record(tree, empty):
    print(f"First record of the tree:  {time_once([RECORDER, 'record', '--', 'true'], cwd=tree)}")
    print(f"Second, whole process:     {time_once([RECORDER, 'record', '--', 'true'], cwd=tree)}")
    rounds = [
        (delay_until_command(tree), delay_until_command(empty), seconds_for(lambda: git(tree, "status"), 1))
        for _ in range(7)
    ]
    delay, start_up, status = map(statistics.median, zip(*rounds, strict=True))
    figure = f"starts after {delay:.2f} s; git status {status:.2f} s, our start-up {start_up:.2f} s"
    report("A second record", figure, "within 2x git status, plus start-up", delay <= 2 * status + start_up)


def one_file_step(tree):
    file, edits = next(tree.glob("part0/*/*/*.py")), itertools.count()
    with Store() as store:
        session = Session(id=new_id(), agent="benchmark", started_at=datetime.now(UTC))
        save_session(store, session)

        def ours():
            stored = len(read_changes(store, session.id))
            file.write_text(f"edit {next(edits)}")
            watcher.catch_up(thorough=False)
            assert len(read_changes(store, session.id)) > stored

        def theirs():
            file.write_text(f"edit {next(edits)}")
            subprocess.run("git add -A && git write-tree", shell=True, cwd=tree, check=True, capture_output=True)

        with WorkspaceWatcher(snapshot_folder(store, tree, "work").snapshots, session.id, time.time()) as watcher:
            watcher.catch_up()
            our_s = seconds_for(ours, 21)
        their_s = seconds_for(theirs)
    figure = f"{our_s * 1000:.1f} ms; git {their_s * 1000:.0f} ms: {their_s / our_s:.0f}x"
    report("A one-file step", figure, "20x", their_s / our_s >= 20)


def hundred_sessions(tree, store):
    sizes = []
    for n, file in enumerate(sorted(tree.glob("part*/*/*/*.py"))[::70]):
        time_once([RECORDER, "record", "--db", store, "--", "sh", "-c", f"echo '# {n}' | tee -a {file}"], cwd=tree)
        sizes.append(store.stat().st_size)
    figure = (
        f"{sizes[0] / 1e6:.1f} MB after one, {sizes[-1] / 1e6:.1f} MB after {len(sizes)}: {sizes[-1] / sizes[0]:.2f}x"
    )
    report("The store, with every session editing a 45 MB tree", figure, "under 1.2x", sizes[-1] < 1.2 * sizes[0])


if __name__ == "__main__":
    with isolated() as scratch:
        (scratch / "empty").mkdir()
        large = make_tree(scratch / "large", 70_000)
        (large / ".gitignore").write_text("*.pyc\nbuild/\n/dist\n*.egg-info/\n.coverage\n")
        for arguments in (["init"], ["add", "-A"], ["-c", "gc.auto=0", "commit", "-qm", "Start"]):
            git(large, *arguments)
        os.sync()
        second_record(large, scratch / "empty")
        one_file_step(large)
        hundred_sessions(make_tree(scratch / "small", 7_000), scratch / "hundred.db")
