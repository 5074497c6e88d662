"""A command agent that does what a script says for the prompt on stdin, with no CLI to start.

Usage: play_script.py FILE, where the file maps each prompt to its actions.
"""

import json
import subprocess
import sys
from pathlib import Path

for action in json.loads(Path(sys.argv[1]).read_text()).get(sys.stdin.read().strip(), []):
    if action.get("read"):
        Path(action["read"]).read_text()
    if edit := action.get("edit"):
        text = Path(edit["path"]).read_text()
        assert text.count(edit["old"]) == 1, edit
        Path(edit["path"]).write_text(text.replace(edit["old"], edit["new"]))
    if write := action.get("write"):
        Path(write["path"]).write_text(write["content"])
    if action.get("shell"):
        subprocess.run(action["shell"], shell=True, check=False)
