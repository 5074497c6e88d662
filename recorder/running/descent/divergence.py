"""The first step at which a rerun differs from its parent."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from recorder.model.files import Change, Entry
from recorder.model.session import Session
from recorder.model.transcript import Step
from recorder.store import Store
from recorder.store.changes import read_changes
from recorder.terminal.text import plain_text
from recorder.workspace.diff import shown_path
from recorder.workspace.history import overlay_of

# What differs between any two runs of a command: times of day, dates, durations, IDs, addresses and temporary paths.
_VOLATILE = re.compile(
    r"\d{4}-\d\d-\d\d\S*|\b\d\d?:\d\d[\d:.,]*|\b(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec) +\d+"
    r"|\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)\b|\b\d[\d.m]* ?(?:[mµn]?s|secs?|seconds?)\b|\b0x[0-9a-f]+"
    r"|\b(?=[a-f-]*\d)[0-9a-f][0-9a-f-]{6,}\b|/tmp/\S+|\b(?:PID|PGID|Chunk ID):? \w+"
)
_PLAIN_NUMBER = re.compile(r"(?![12]\d{9}(?:\d{3}){0,3}\Z|20\d\d[01]\d[0-3]\d)\d+")  # no Unix time or date
_COMPARED_OUTPUT = ("read", "search", "shell")  # other tools' answers hold IDs of the CLI's own


class Divergence(NamedTuple):
    step: int
    how: str


def first_divergence(store: Store, parent: Session, rerun: Session) -> Divergence | None:
    found = [*_in_steps(parent, rerun), *_in_files(store, parent, rerun)]
    return min(found, key=lambda divergence: divergence.step, default=None)


def _in_steps(parent: Session, rerun: Session) -> Iterator[Divergence]:
    """Steps are paired by what they do, since parallel calls and sub-agents may start in any order."""
    unpaired: dict[object, deque[Step]] = defaultdict(deque)
    for step in parent.steps:
        unpaired[_identity(step, parent)].append(step)
    errors = {_identity(step, parent) for step in parent.steps if step.kind == "error"}
    for step in rerun.steps:
        if (identity := _identity(step, rerun)) in errors:  # how often a CLI logs a retry depends on its timing
            unpaired.pop(identity, None)
        elif not unpaired[identity]:
            yield Divergence(step.n, f"This is not in the original: {_named(step)}")
        elif how := _difference(unpaired[identity].popleft(), parent, step, rerun):
            yield Divergence(step.n, how)
    for step in (step for steps in unpaired.values() for step in steps):
        yield Divergence(min(step.n, len(rerun.steps)), f"Step {step.n} of the original is missing: {_named(step)}")


def _identity(step: Step, session: Session) -> object:
    what = (
        step.http_status if step.kind == "error" else None if step.kind == "prompt" else _portable(step.text, session)
    )
    return step.turn, bool(step.subagent), step.kind, step.tool, what


def _difference(before: Step, parent: Session, now: Step, rerun: Session) -> str | None:
    if (before.ok, before.exit_code or 0) != (now.ok, now.exit_code or 0):
        return f"{_named(now)} {_ending(now)}, where the original {_ending(before)}."
    if now.tool_kind not in _COMPARED_OUTPUT:
        return None
    old, new = _output_lines(before, parent), _output_lines(now, rerun)
    for old_line, new_line in zip_longest(old, new, fillvalue=""):
        if old_line != new_line and not (now.tool_kind == "shell" and _alike(old_line, new_line)):
            return f"{_named(now)} returned {_quoted(new_line)}, where the original returned {_quoted(old_line)}."
    return None


def _output_lines(step: Step, session: Session) -> list[str]:
    lines = [line.rstrip() for line in _portable(plain_text(step.output or ""), session).splitlines() if line.strip()]
    return sorted(lines) if step.tool_kind == "search" else lines  # files are searched in parallel


def _alike(one: str, other: str) -> bool:
    """A short hash may happen to have no letter, but where neither side has one it is a result that has changed."""
    pairs = zip(_VOLATILE.findall(one), _VOLATILE.findall(other), strict=False)
    changed_number = any(a != b and _PLAIN_NUMBER.fullmatch(a) and _PLAIN_NUMBER.fullmatch(b) for a, b in pairs)
    return _VOLATILE.split(one) == _VOLATILE.split(other) and not changed_number


def _in_files(store: Store, parent: Session, rerun: Session) -> Iterator[Divergence]:
    """Only files that end up different count, since a state in between may be caught or missed."""
    old, new = ([change for change in read_changes(store, each.id) if _is_work(change)] for each in (parent, rerun))
    ends = overlay_of(old), overlay_of(new)
    starts = [{change.path: change.before for change in reversed(changes)} for changes in (old, new)]
    by_step = _states_by_step(old), _states_by_step(new)
    for path in sorted(ends[0].keys() | ends[1].keys()):
        # A file that only one of them touched is taken to have stayed, in the other, as that one found it.
        one, other = (ends[n].get(path, starts[1 - n].get(path)) for n in (0, 1))
        if _content(one) != _content(other):
            states = [each[path] for each in by_step]
            steps = [n for n in sorted({*states[0], *states[1]}) if states[0].get(n, 0) != states[1].get(n, 0)]
            step = min([*steps, len(rerun.steps)])
            yield Divergence(step, f"{shown_path(path)} came out differently.")


def _states_by_step(changes: list[Change]) -> dict[str, dict[int, object]]:
    states: dict[str, dict[int, object]] = defaultdict(dict)
    for change in changes:
        states[change.path][change.step] = _content(change.after)
    return states


def _is_work(change: Change) -> bool:
    entry = change.after or change.before
    return change.shown and not change.by_person and not (entry and entry.is_directory)


def _content(entry: Entry | None) -> tuple[str, int] | None:
    """Of a mode, only whether it is executable: the rest comes from the umask."""
    return entry and (entry.blob, entry.mode & 0o100)


def _portable(text: str, session: Session) -> str:
    return text.replace(session.setting.workdir, ".") if session.setting.workdir else text


def _named(step: Step) -> str:
    return f"{step.tool or step.kind} {_quoted(step.text)}"


def _ending(step: Step) -> str:
    return f"exited with {step.exit_code}" if step.exit_code else "failed" if step.ok is False else "succeeded"


def _quoted(text: str) -> str:
    line = " ".join(text.split())
    return f"`{line[:120]}{'…' * (len(line) > 120)}`" if line else "nothing"
