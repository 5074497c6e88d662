"""The files that a prompt names with `@path`."""

import os
import re
from pathlib import Path

_MENTION = re.compile(r"(?<![\w@])@([^\s`'\"]+)")


def attached_files(prompt: str, workspace: Path) -> list[str]:
    """Only files that are in the workspace, so that `@property` or `@../secret` attaches nothing."""
    root = workspace.resolve()
    found: dict[str, None] = {}
    for mention in _MENTION.findall(prompt):
        for name in (mention, mention.rstrip(".,;:!?)]}>*")):
            if os.path.isfile(root / name) and (root / name).resolve().is_relative_to(root):
                found[os.path.normpath(name)] = None
                break
    return list(found)
