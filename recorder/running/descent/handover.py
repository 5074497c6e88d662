"""Give a fork the conversation so far: exactly, from its parent's tape, or else as text."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from recorder.model.files import Tree
from recorder.model.session import Lineage, Session
from recorder.model.transcript import Step
from recorder.store import Store
from recorder.store.sessions import has_session, load_session
from recorder.store.tapes import Tape
from recorder.traffic.conversation import Json
from recorder.traffic.fragments import Moved
from recorder.traffic.protocols.lookup import Wire, model_request, wire_for
from recorder.traffic.server import Responder
from recorder.traffic.splicing import Splicer, history_in, reply_start, without_last_calls

CARRY_ON = "Carry on from where the conversation stops."
RESULTS_CHARACTERS = 60_000  # for all tools' results together, since some CLIs take their prompt as an argument
_OPENING = "You are taking over this conversation. The files are as it left them."


@dataclass(frozen=True)
class Handover:
    wire: Wire
    request: bytes  # the first of the tape to hold the step
    later_calls: int  # of its last reply, which came after the step
    answer: str  # words after the request that ended the turn
    as_text: str  # for a CLI that turns out to speak another protocol with this model
    new_prompt: bool
    reread: Sequence[str]

    def splicer(self, respond: Responder, lineage: Lineage, moved: Moved, cwd: Path) -> Responder:
        entries = history_in(self.wire, moved.within(self.request))
        if self.later_calls:
            last = reply_start(entries, -1)
            entries[last:] = without_last_calls(entries[last:], self.later_calls)
        if self.answer:
            entries.append(self.wire.entry("assistant", self.answer))

        def history(wire: Wire) -> list[Json]:
            if wire is self.wire:
                return entries
            lineage.conversation = "text"
            return [wire.entry("user", self.as_text + f"\n\n{CARRY_ON}" * (not self.new_prompt))]

        return Splicer(respond, history, cwd, self.reread, new_prompt=self.new_prompt)


def exact_handover(
    store: Store, parent: Session, step: int, *, new_prompt: bool, reread: Sequence[str]
) -> Handover | None:
    """None where the tape has no request that holds the conversation at that step and nothing later."""
    earlier, later = parent.steps[:step], parent.steps[step:]
    # A fork's tape lacks what it was handed, and a sub-agent's answer tells of all its steps.
    if parent.origin == "fork" or (later and later[0].subagent):
        return None
    own = [each for each in earlier if not each.subagent]
    anchor = next(each for each in reversed(own) if each.kind in ("prompt", "tool"))
    tape = Tape(store, parent.id)
    after = (
        each for each in tape.main_conversation() if anchor.started_s is not None and each.started_s >= anchor.started_s
    )
    if not ((exchange := next(after, None)) and (wire := wire_for(exchange.path))):
        return None
    request = tape.request(exchange.n)
    begun = takewhile(lambda each: (each.started_s or 0) <= exchange.started_s, later)
    later_calls = sum(each.kind == "tool" and not each.subagent for each in begun)
    asked = model_request(exchange.path, request)
    replies = [message for message in asked.messages if message.role == "assistant"] if asked else []
    if anchor.kind == "tool" and not (replies and len(replies[-1].calls) > later_calls):
        return None
    words = [each.text for each in own if each.n > anchor.n and each.kind == "text"]
    answer = "\n\n".join(words) if ends_turn(parent, step) else ""  # else they only led up to a call
    return Handover(wire, request, later_calls, answer, as_text(store, parent, step), new_prompt, reread)


def ends_turn(session: Session, step: int) -> bool:
    """Whether the agent had given its answer by then."""
    last, following = session.steps[step - 1], session.steps[step : step + 1]
    answered = last.kind == "text" or last.tool == "command"
    return answered and not last.subagent and all(each.turn != last.turn for each in following)


def files_seen(session: Session, step: int, tree: Tree) -> list[str]:
    """Those that the agent had read or written, and that are still there."""
    own = (
        each for each in session.steps[:step] if each.tool_kind in ("read", "edit") and each.ok and not each.subagent
    )
    named = (str((each.arguments or {}).get("file_path", "")) for each in own)
    paths = (os.path.relpath(path, session.setting.workdir) if os.path.isabs(path) else path for path in named)
    return [path for path in dict.fromkeys(paths) if path in tree and not tree[path].is_directory]


def as_text(store: Store, parent: Session, step: int) -> str:
    steps = _steps_until(store, parent, step)
    room = min(4000, RESULTS_CHARACTERS // max(1, sum(each.kind == "tool" for each in steps)))
    told = "\n\n".join(part for each in steps for part in _told(each, room))
    return f"{_OPENING}\n\n<conversation>\n{told}\n</conversation>"


def _steps_until(store: Store, session: Session, step: int) -> list[Step]:
    steps = session.steps[:step]
    if any(each.subagent for each in session.steps[step : step + 1]):
        steps = [each.model_copy(update={"output": None}) if each.tool_kind == "delegate" else each for each in steps]
    lineage = session.lineage
    # One that was handed its conversation as text has it in its first prompt.
    if lineage and lineage.conversation == "exact" and lineage.step and has_session(store, lineage.parent):
        return _steps_until(store, load_session(store, lineage.parent), lineage.step) + steps
    return steps


def _told(step: Step, room: int) -> Iterator[str]:
    who = "Sub-agent" if step.subagent else "Agent"
    if step.kind == "prompt" and not step.subagent:
        yield f"User: {step.text}"
    elif step.kind == "text":
        yield f"{who}: {step.text}"
    elif step.kind == "tool":
        output = (step.output or "").strip()
        shortened = output[:room] + "\n[the rest is left out]" * (len(output) > room)
        yield f"{who} used {step.tool}{' (it failed)' * (step.ok is False)}: {step.text}\n{shortened}".strip()
