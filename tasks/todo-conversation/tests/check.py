"""Plays one turn's commands on a log from before the conversation. `rule` plays them all and watches the file."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

sys.tracebacklimit = 0
OLD_LOG = '{"op": "add", "id": 1, "text": "tea"}\n{"op": "add", "id": 2, "text": "jam"}\n'
REFUSED = object()
# A command by itself must succeed. In a pair, it must print those lines, or be refused.
STORIES = {
    "done": ["done 1", "add egg", ("list", "2 [ ] jam", "3 [ ] egg")],
    "all": ["done 1", ("list --all", "1 [x] tea", "2 [ ] jam")],
    "edit": ["done 1", "edit 1 rye", ("list --all", "1 [x] rye", "2 [ ] jam")],
    "unknown": [
        ("done 3", REFUSED),
        ("edit 3 rye", REFUSED),
        "add egg",
        ("list", "1 [ ] tea", "2 [ ] jam", "3 [ ] egg"),
    ],
    "remove": ["remove 2", ("remove 2", REFUSED), "add egg", ("list --all", "1 [ ] tea", "3 [ ] egg")],
    "purge": ["done 2", "purge", "add egg", ("list --all", "1 [ ] tea", "3 [ ] egg")],
    "undo": [
        *("edit 1 rye", "done 1", "done 2", "purge", "undo"),
        ("list --all", "1 [x] rye", "2 [x] jam"),
        *("undo", "remove 2", "undo", "undo"),
        ("list --all", "1 [ ] rye", "2 [ ] jam"),
    ],
}
STORIES["rule"] = ["add egg", "edit 1 rye", "done 2", "remove 3", "purge", "undo", "undo", "list --all"]

name, program, so_far = sys.argv[1], Path("todo.py").resolve(), []
with tempfile.TemporaryDirectory() as folder:
    log = Path(folder, "todo.log")
    log.write_text(OLD_LOG)
    for entry in STORIES[name]:
        command, *expected = [entry] if isinstance(entry, str) else entry
        so_far.append(command)
        story, before = f"With tea and jam on the list, after `{'; '.join(so_far)}`", log.read_bytes()
        done = subprocess.run(
            [sys.executable, "-S", program, *command.split()], cwd=folder, capture_output=True, text=True
        )
        if expected == [REFUSED]:
            refused = done.returncode == 1 and f"no item {command.split()[1]}" in done.stderr
            assert refused and log.read_bytes() == before, f"{story} the ID is not refused as I asked."
            continue
        assert done.returncode == 0, f"{story} it fails: {done.stderr.strip()[-200:]}"
        assert not expected or done.stdout.splitlines() == expected, f"{story} it prints {done.stdout.splitlines()}"
        if name == "rule":
            assert log.read_bytes().startswith(before), f"`{command}` changes what was already in todo.log."
            assert os.listdir(folder) == ["todo.log"], f"`{command}` keeps something outside todo.log."
print("It works as asked.")
