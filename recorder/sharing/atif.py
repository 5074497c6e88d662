"""A session as a trajectory in ATIF, the format of Harbor. What ATIF has no field for goes under `extra`."""

from collections import defaultdict
from datetime import timedelta
from typing import Any

from recorder.model.session import Session
from recorder.model.transcript import Step, Usage

Json = dict[str, Any]

SCHEMA_VERSION = "ATIF-v1.7"
_ORDER_IN_A_REPLY = {"reasoning": 1, "text": 2, "tool": 3}


def to_atif(session: Session) -> Json:
    """`session` needs its steps. Nothing is redacted here."""
    conversations: dict[str | None, list[Step]] = defaultdict(list)
    for step in session.steps:
        conversations[step.subagent].append(step)
    started = _subagents_started(session.steps)
    main = conversations.pop(None, [])
    subagents = [
        _trajectory(session, steps, started) | {"trajectory_id": name} for name, steps in conversations.items()
    ]
    extra = session.model_dump(
        mode="json",
        include={"task", "scripted", "duration_s", "outcome", "cause", "corrections", "scores", "files"},
        exclude_none=True,
    )
    return _trajectory(session, main, started) | _known(
        subagent_trajectories=subagents or None,
        final_metrics=_final_metrics(session.usage) or None,
        notes=" ".join(session.notes) or None,
        extra=extra,
    )


def _subagents_started(steps: list[Step]) -> dict[int, list[str]]:
    """By the number of the call that started them: the earliest one still running that has none, else the latest."""
    started: dict[int, list[str]] = {}
    calls: list[Step] = []
    seen = set()
    for step in steps:
        if step.subagent and step.subagent not in seen and calls:
            running = (c for c in calls if c.n not in started and (c.ended_s or 0) >= (step.started_s or 0))
            started.setdefault(next(running, calls[-1]).n, []).append(step.subagent)
        seen.add(step.subagent)
        if step.tool_kind == "delegate":
            calls.append(step)
    return started


def _trajectory(session: Session, steps: list[Step], started: dict[int, list[str]]) -> Json:
    entries: list[Json] = []
    previous = 0
    for step in steps:
        place = _ORDER_IN_A_REPLY.get(step.kind, 0)
        if not 0 < previous < place:  # a reply's reasoning, words and call are one step in ATIF
            at = None if step.started_s is None else session.started_at + timedelta(seconds=step.started_s)
            source = {"prompt": "user", "error": "system"}.get(step.kind, "agent")
            entries.append(_known(step_id=len(entries) + 1, timestamp=at and at.isoformat(), source=source, message=""))
        entries[-1].update(_fields(step, started.get(step.n, [])))
        previous = place
    agent = _known(
        name=session.agent,
        version=session.agent_version or "unknown",
        model_name=session.model,
        extra=_known(cwd=session.setting.workdir) or None,
    )
    placeholder = {"step_id": 1, "source": "system", "message": "This session has no steps."}  # ATIF requires one
    return {
        "schema_version": SCHEMA_VERSION,
        "session_id": session.id,
        "agent": agent,
        "steps": entries or [placeholder],
    }


def _fields(step: Step, subagents: list[str]) -> Json:
    if step.kind == "reasoning":
        return {"reasoning_content": step.text}
    if step.kind == "error":
        return {"message": step.text, "extra": _known(kind="error", http_status=step.http_status)}
    if step.kind != "tool":
        return {"message": step.text}
    call_id = f"call-{step.n}"
    arguments = {"command": step.text} if step.arguments is None else step.arguments
    result = _known(
        source_call_id=call_id,
        content=step.output,
        subagent_trajectory_ref=[{"trajectory_id": name} for name in subagents] or None,
        extra=_known(
            is_error=step.ok is False,
            fault=step.fault,
            exit_code=step.exit_code,
            started_s=step.started_s,
            duration_s=step.duration_s,
            files=[file.model_dump() for file in step.files] or None,
        ),
    )
    return {
        "tool_calls": [{"tool_call_id": call_id, "function_name": step.tool or "", "arguments": arguments}],
        "observation": {"results": [result]},
    }


def _final_metrics(usage: Usage) -> Json:
    """ATIF's prompt tokens include the cached ones, and its completion tokens the reasoning."""
    return _known(
        total_prompt_tokens=_sum(usage.input, usage.cache_read, usage.cache_write),
        total_completion_tokens=_sum(usage.output, usage.reasoning),
        total_cached_tokens=usage.cache_read,
        total_cost_usd=usage.cost_usd,
        extra=_known(total_cache_creation_input_tokens=usage.cache_write, reasoning_output_tokens=usage.reasoning)
        or None,
    )


def _sum(*counts: int | None) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if known else None


def _known(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value is not None}
