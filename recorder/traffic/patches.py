"""A script's edits in the formats that work on whole lines."""

from pathlib import Path

from recorder.model.script import Edit, Write


def current_text(workspace: Path, path: str) -> str:
    """Empty where there is no such file; the CLI will then refuse the edit, as it should."""
    file = (workspace / path).resolve()
    if not (file.is_relative_to(workspace.resolve()) and file.is_file()):
        return ""
    return file.read_text(encoding="utf-8", errors="replace")


def whole_lines(edit: Edit, text: str) -> tuple[list[str], list[str]]:
    """The lines of `text` that the edit touches, before and after it."""
    before, found, after = text.partition(edit.old)
    start = before.rpartition("\n")[2] if found else ""
    ends_with_its_line = edit.old.endswith("\n") and (start + edit.new)[-1:] in ("", "\n")
    end = "" if ends_with_its_line else "".join(after.partition("\n")[:2])
    return _lines(start + edit.old + end), _lines(start + edit.new + end)


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def edit_patch(edit: Edit, text: str) -> str:
    old, new = whole_lines(edit, text)
    return _patch(f"*** Update File: {edit.path}", "@@", *(f"-{line}" for line in old), *(f"+{line}" for line in new))


def write_patch(write: Write) -> str:
    return _patch(f"*** Add File: {write.path}", *(f"+{line}" for line in _lines(write.content)))


def _patch(*lines: str) -> str:
    """The format of the `apply_patch` tool."""
    return "\n".join(["*** Begin Patch", *lines, "*** End Patch", ""])


def replace_block(edit: Edit, text: str) -> str:
    """A SEARCH/REPLACE block. With nothing to search for, it makes the file."""
    old, new = whole_lines(edit, text) if edit.old else ([], _lines(edit.new))
    return "\n".join([edit.path, "```", "<<<<<<< SEARCH", *old, "=======", *new, ">>>>>>> REPLACE", "```"])
