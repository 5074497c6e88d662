"""Variants that were made to fit the tasks at hand."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import permutations

from recorder.analysis import baseline, selection, wording
from recorder.analysis.grouping import group
from recorder.analysis.pairs import model_name
from recorder.analysis.result import Change
from recorder.analysis.triage_result import Overfitting
from recorder.model.errors import RecorderError
from recorder.model.session import Session
from recorder.store import Store
from recorder.store.blobs import blob_size, read_blob
from recorder.store.results import SessionResult, read_results
from recorder.store.trees import read_tree
lazy from recorder.agents.custom import Variant
lazy from recorder.agents.registry import find_agent

MAX_READ_BYTES = 200_000
# A name as code spells it: with a dot, a slash, an underscore, a hyphen or an inner capital, or set in backticks.
_CODE_NAME = re.compile(r"`([\w./-]{4,})|(\w{2,}(?:[./_-]\w{2,})+|[A-Za-z][a-z]+[A-Z]\w+)")
_IN_ANY_PROJECT = re.compile(
    r"(readme|agents|claude|contributing|changelog)\.md|package\.json|pyproject\.toml|setup\.py|requirements\.txt"
    r"|(java|type)script|github|node_modules|utf-8|python3?|pytest|unittest|tests?|make|grep|bash",
    re.IGNORECASE,
)


def overfitting(store: Store, sessions: Sequence[Session]) -> list[Overfitting]:
    """`sessions` are newest first, each with its first step."""
    found = list(_naming_specifics(store, sessions))
    if any(session.held_out for session in sessions):
        chosen = {session.id for session in sessions}
        results = [result for result in read_results(store) if result.id in chosen]
        found += [
            Overfitting(kind="no_held_out_gain", contender=change.candidate, reason=wording.overfitting(change))
            for change in held_out_overfitting(results)
        ]
    return found


def held_out_overfitting(results: list[SessionResult]) -> list[Change]:
    """Among contenders with the same model, each lead that does not carry over to the held-out tasks."""
    results = selection.newest_versions(selection.comparable(results, [], include_forks=False), [])
    field = group(results, by_batch=False)
    if not field.held_out:
        return []
    rivals = [(a, b) for a, b in permutations(field.entries, 2) if model_name(a) == model_name(b)]
    return [change for rival in rivals for change in baseline.changes([rival], field) if change.overfitting]


def _naming_specifics(store: Store, sessions: Sequence[Session]) -> Iterator[Overfitting]:
    newest = {(s.agent, s.agent_config, s.task): s for s in reversed(sessions) if s.task and s.turns}
    texts: dict[str | None, str] = {}
    found: list[tuple[Session, list[str]]] = []
    for session in newest.values():
        names = {quoted or bare for quoted, bare in _CODE_NAME.findall(_added_to_prompt(session))}
        if names := {name for name in names if not _IN_ANY_PROJECT.fullmatch(name)}:
            text = texts[session.task] = texts.get(session.task) or _text_of_task(store, session)
            found.append((session, [name for name in sorted(names) if _is_named(name, text, session)]))
    # What many tasks share is the house style, not one task's answer.
    tasks_with = Counter(name for _, name in {(session.task, name) for session, names in found for name in names})
    for session, named in found:
        if specifics := [name for name in named if tasks_with[name] <= max(2, len(texts) // 2)]:
            reason = f"The prompt of {session.agent} names specifics of {session.task}: {', '.join(specifics)}."
            yield Overfitting(
                kind="names_specifics", contender=session.agent, task=session.task, specifics=specifics, reason=reason
            )


def _is_named(name: str, text: str, session: Session) -> bool:
    if re.fullmatch(r"[A-Za-z-]+-[a-z]+", name):  # as plain English has them: built-in, follow-up
        return name == session.task or f'"{name}"' in text
    return bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text))


def _added_to_prompt(session: Session) -> str:
    """From the variant's definition if that is still the same, else from the prompt in the agent's log."""
    with suppress(RecorderError):
        agent = find_agent(session.agent)
        if not isinstance(agent, Variant):
            return ""
        if agent.fingerprint(session.scripted) == session.agent_config:
            templates = []
            while isinstance(agent, Variant):
                templates.append(agent.definition.prompt.replace("{prompt}", " "))
                agent = agent.base
            return "\n".join(templates)
    logged, sent = (session.steps[0].text if session.steps else ""), session.turns[0].prompt
    return logged.replace(sent, " ") if sent in logged else ""


def _text_of_task(store: Store, session: Session) -> str:
    """Its prompts, the names of its starting files, and its tests and solution."""
    setting = session.setting
    parts = [turn.prompt for turn in session.turns]
    parts += read_tree(store, setting.start_tree) if setting.start_tree else []
    for path, entry in (read_tree(store, setting.task_files) if setting.task_files else {}).items():
        if path.startswith(("tests/", "solution/")) and 0 < (blob_size(store, entry.blob) or 0) < MAX_READ_BYTES:
            parts.append(read_blob(store, entry.blob).decode(errors="replace"))
    return "\n".join(parts)
