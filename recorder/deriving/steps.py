"""Number a transcript's steps and place them in their turns."""

import shlex
from bisect import bisect_right

from recorder.model.session import Session, Turn
from recorder.model.transcript import Step, Transcript
from recorder.store import Store
from recorder.store.terminal import last_output
from recorder.terminal.text import plain_text

OUTPUT_KEPT_BYTES = 8000
MAX_STEPS = 150_000  # the most that a bundle has room for
OMISSION_NOTE = "Steps are left out of the middle: "


def steps_from_transcript(session: Session, transcript: Transcript) -> list[Step]:
    zero = session.started_at.timestamp()
    starts = [turn.started_s for turn in session.turns]
    turn = 0
    for step in transcript.steps:
        if step.started_s is not None:
            step.started_s = round(step.started_s - zero, 6)
        if starts and step.started_s is not None:  # we sent the prompts, so we know when each turn began
            turn = bisect_right(starts, step.started_s + 0.001)
        elif _opens_turn(step):
            turn += 1
        step.turn = max(turn, 1)
    logged = {step.turn for step in transcript.steps if _opens_turn(step)}
    unlogged = [_prompt(turn) for turn in session.turns if turn.n not in logged]
    steps = sorted(unlogged + transcript.steps, key=lambda step: step.turn)
    session.notes = [note for note in session.notes if not note.startswith(OMISSION_NOTE)]
    if len(steps) > MAX_STEPS:
        session.notes.append(f"{OMISSION_NOTE}{len(steps) - MAX_STEPS:,}, past the limit of {MAX_STEPS:,}.")
        del steps[MAX_STEPS // 2 : -MAX_STEPS // 2]
    return _numbered(steps)


def steps_without_log(store: Store, session: Session) -> list[Step]:
    """All that is known of a plain command is that it ran: one step for each time."""
    whole = Turn(n=1, task_turn=1, prompt="", started_s=0, duration_s=session.duration_s, exit_code=session.exit_code)
    steps = []
    for turn in session.turns or [whole]:
        until_s = 1e18 if turn.duration_s is None else turn.started_s + turn.duration_s
        output = last_output(store, session.id, OUTPUT_KEPT_BYTES, turn.started_s, until_s)
        command = Step(
            turn=turn.n,
            kind="tool",
            tool="command",
            tool_kind="other",
            text=session.agent if session.turns else plain_text(shlex.join(session.setting.command)),
            output=plain_text(output),
            ok=turn.exit_code == 0,
            exit_code=turn.exit_code,
            started_s=turn.started_s,
            duration_s=turn.duration_s,
        )
        steps += [_prompt(turn), command] if session.turns else [command]
    return _numbered(steps)


def _opens_turn(step: Step) -> bool:
    return step.kind == "prompt" and not step.subagent


def _prompt(turn: Turn) -> Step:
    return Step(turn=turn.n, kind="prompt", text=turn.prompt, started_s=turn.started_s)


def _numbered(steps: list[Step]) -> list[Step]:
    for n, step in enumerate(steps, 1):
        step.n = n
    return steps
