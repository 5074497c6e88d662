"""The part of a session that becomes a task: its prompts, the files before them, and what each one changed."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from recorder.model.errors import RecorderError, UsageError
from recorder.model.files import Change, Entry, Tree
from recorder.model.session import Session
from recorder.model.task import Start, Task
from recorder.model.transcript import DescribedEdit, Step
from recorder.running.preparing import prepare_task
from recorder.store import Store
from recorder.store.blobs import read_blob, write_blob
from recorder.store.changes import read_changes
from recorder.store.trees import read_tree
from recorder.workspace.folders import ignores_in
from recorder.workspace.history import NetChange, net_changes, overlay_of
from recorder.workspace.ignores import IgnoreMatcher, git_output

PLAIN_FILE = 0o100644


class Exchange(NamedTuple):
    prompt: str
    changes: list[NetChange]


@dataclass
class History:
    start: Tree  # without .git, ignored files or files of credentials
    exchanges: list[Exchange]
    left_out: set[str]  # the top-level names among those
    skipped_turns: int
    to_do: list[str]

    @property
    def end(self) -> Tree:
        tree = self.start | {path: after for each in self.exchanges for path, _, after in each.changes}
        return {path: entry for path, entry in tree.items() if entry}


def history_from(store: Store, session: Session, turn: int, commit: str | None, repository: Path | None) -> History:
    prompts = _prompts_from(session, turn)
    to_do: list[str] = []
    if session.setting.start_tree:
        if commit or repository:
            raise UsageError(f"Session {session.short_id} has its own starting files. Leave out --commit and --repo.")
        base, ignores = read_tree(store, session.setting.start_tree), session.setting.ignores
    else:
        base = _committed_files(store, session, commit, repository)
        ignores = ignores_in(store, base)
        ignores.tracked = [path for path in base if path.partition("/")[0] != ".git"]
        to_do.append("Look over workspace/: it is a commit, so it lacks any changes that were uncommitted at the time.")
    changes = read_changes(store, session.id) if session.setting.snapshots else _replay(store, session, base, to_do)

    # What a person changed while the agent waited comes before the next prompt.
    starts = [(prompt.n, True) for prompt in prompts]
    parts: list[list[Change]] = [[] for _ in range(len(prompts) + 1)]
    for change in changes:
        parts[sum((change.step, not change.by_person) >= start for start in starts)].append(change)

    matcher = IgnoreMatcher(ignores, session.setting.housekeeping)

    def belongs(path: str, entry: Entry | None = None) -> bool:
        return not (matcher.ignored(path, bool(entry and entry.is_directory)) or matcher.is_secret_file(path))

    before = {path: entry for path, entry in (base | overlay_of(parts[0])).items() if entry}
    start = {path: entry for path, entry in before.items() if belongs(path, entry)}
    exchanges = [
        Exchange(prompt.text, [change for change in net_changes(part) if belongs(change.path)])
        for prompt, part in zip(prompts, parts[1:], strict=True)
    ]
    if own := sorted({change.path for part in parts[1:] for change in part if change.by_person and change.shown}):
        to_do.append(f"See that the prompts ask for your own edits, which are in the solution: {', '.join(own[:5])}.")
    left_out = {path for path in before if path not in start and "/" not in path}
    return History(start, exchanges, left_out, turn - 1, to_do)


def _prompts_from(session: Session, turn: int) -> list[Step]:
    """Our own corrections are left out, since they answer one agent's mistakes."""
    sent = {each.n: each for each in session.turns}
    first_of_turn = {step.turn: step for step in reversed(session.steps) if step.kind == "prompt" and not step.subagent}
    last = max(first_of_turn, default=1)
    if not 1 <= turn <= last:
        raise RecorderError(
            f"Session {session.short_id} has no turn {turn}; its last is {last}. See: recorder show {session.short_id}"
        )
    prompts = [
        step.model_copy(update={"text": sent[n].prompt}) if n in sent else step
        for n, step in sorted(first_of_turn.items())
        if n == turn or (n > turn and step.text.strip() and not (n in sent and sent[n].correction))
    ]
    return prompts or [Step(n=0, kind="prompt", text=session.prompt or "")]


def _committed_files(store: Store, session: Session, commit: str | None, repository: Path | None) -> Tree:
    """Of the folder that the session worked in, which may be a part of its repository."""
    lacks = f"Session {session.short_id} has no snapshot of its starting files"
    if not (commit := commit or session.setting.commit):
        raise RecorderError(f"{lacks}, and its log names no commit. Name the one it started from with --commit.")
    place = repository or session.setting.source or session.setting.workdir
    found = place and git_output(Path(place), "rev-parse", "--show-toplevel", "--show-prefix")
    if not found:
        raise RecorderError(f"{lacks}, and {place or 'its folder'} is in no repository here. Name one with --repo.")
    top, prefix = found.split("\n")[:2]
    if not git_output(Path(top), "rev-parse", "--verify", "--end-of-options", f"{commit}^{{commit}}"):
        raise RecorderError(f"{top} has no commit {commit!r}. Fetch it, or name another with --commit.")
    prepared = prepare_task(store, Task(name=commit, prompts=[], start=Start(git=top, commit=commit)))
    assert prepared.setting.start_tree is not None
    tree = read_tree(store, prepared.setting.start_tree)
    return {path.removeprefix(prefix): entry for path, entry in tree.items() if path.startswith(prefix)}


def _replay(store: Store, session: Session, base: Tree, to_do: list[str]) -> list[Change]:
    """Where no snapshots say what changed, the edits that the log describes are made again."""
    files: dict[str, Entry | None] = dict(base)
    changes, missed = [], []
    for step, edit in _edits_inside(session):
        before, after = files.get(edit.path), None
        if edit.status != "deleted":
            content = _edited(read_blob(store, before.blob) if before and before.blob else None, edit, step)
            if content is None:
                missed.append(f"{edit.path} (step {step.n})")
                continue
            after = Entry(before.mode if before and not before.is_link else PLAIN_FILE, write_blob(store, content))
        files[edit.path] = after
        changes.append(Change(0, step.turn, edit.path, before, after, step.n))
    if missed:
        to_do.append(f"Add to solution/ the edits that do not fit that commit: {', '.join(missed[:5])}.")
    if any(step.tool_kind == "shell" for step in session.steps):
        to_do.append("Add to solution/ anything that shell commands changed: the log describes only edits.")
    return changes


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
    everywhere = any((step.arguments or {}).get(key) for key in ("replace_all", "replaceAll"))
    return content.replace(old, new) if content.count(old) == 1 or (everywhere and old in content) else None
