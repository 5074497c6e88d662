"""Stand-ins for the snapshots that an imported session lacks: a commit, and the edits that its log describes."""

from collections.abc import Iterator
from pathlib import Path

from recorder.model.errors import RecorderError
from recorder.model.files import Change, Entry, Tree
from recorder.model.scratch import scratch_folder
from recorder.model.session import Session
from recorder.model.transcript import DescribedEdit, Step
from recorder.store import Store
from recorder.store.blobs import read_blob, write_blob
from recorder.workspace.folders import snapshot_all
from recorder.workspace.ignores import git_output

PLAIN_FILE = 0o100644


def committed_files(store: Store, session: Session, commit: str | None, folder: Path | None) -> Tree:
    """Of the folder that the session worked in, which may be a part of its repository."""
    lacks = f"Session {session.short_id} has no snapshot of its starting files"
    if not (commit := commit or session.setting.commit):
        raise RecorderError(f"{lacks}, and its log names no commit. Name the one it started from with --commit.")
    found = folder and git_output(folder, "rev-parse", "--show-toplevel", "--show-prefix")
    if not (folder and found):
        raise RecorderError(f"{lacks}, and {folder or 'its folder'} is in no repository here. Name one with --repo.")
    top, prefix = found.split("\n")[:2]
    if not (resolved := git_output(folder, "rev-parse", "--verify", "--end-of-options", f"{commit}^{{commit}}")):
        raise RecorderError(f"{top} has no commit {commit!r}. Fetch it, or name another with --commit.")
    with scratch_folder() as copy:
        git_output(copy, "clone", "--quiet", "--shared", "--no-checkout", "--template=", "--", top, ".")
        if git_output(copy, "checkout", "--quiet", "--detach", resolved.strip()) is None:
            raise RecorderError(f"git cannot check out {commit!r} from {top}. Name a full clone with --repo.")
        return snapshot_all(store, copy / prefix, skip=[".git"]) if (copy / prefix).is_dir() else {}


def described_changes(store: Store, session: Session, base: Tree) -> tuple[list[Change], list[str]]:
    """The log's edits, made again on `base`; and the names of those that do not fit."""
    files: dict[str, Entry | None] = dict(base)
    changes, missed = [], []
    for step, edit in _edits_inside(session):
        before, after = files.get(edit.path), None
        if edit.status != "deleted":
            content = _edited(read_blob(store, before.blob) if before and before.blob else None, edit, step)
            if content is None:
                missed.append(f"{edit.path} (step {step.n})")
                continue
            is_file = before and before.blob and not before.is_link
            after = Entry(before.mode if before and is_file else PLAIN_FILE, write_blob(store, content))
        files[edit.path] = after
        changes.append(Change(0, step.turn, edit.path, before, after, step.n))
    return changes, missed


def _edits_inside(session: Session) -> Iterator[tuple[Step, DescribedEdit]]:
    for step in session.steps:
        for edit in step.edits if step.ok is not False else ():
            if {"", ".", ".."}.isdisjoint(edit.path.split("/")):
                yield step, edit


def _edited(content: bytes | None, edit: DescribedEdit, step: Step) -> bytes | None:
    """None if the edit does not fit, or fits in several places."""
    old, new = edit.old.encode(errors="replace"), edit.new.encode(errors="replace")
    if edit.status == "added":
        return new
    if not (content and old):
        return None
    if b"\r\n" in content and b"\r" not in old + new:  # edit tools keep a file's own line endings
        old, new = old.replace(b"\n", b"\r\n"), new.replace(b"\n", b"\r\n")
    everywhere = any((step.arguments or {}).get(key) for key in ("replace_all", "replaceAll"))
    return content.replace(old, new) if content.count(old) == 1 or (everywhere and old in content) else None
