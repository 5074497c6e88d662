"""A trajectory in ATIF, the format of Harbor, as steps. Any agent may have made it."""

from typing import cast, get_args

from recorder.agents.parsing.conversation import Conversation, end_call
from recorder.agents.parsing.json_text import json_document
from recorder.agents.parsing.usage import charge_total, disjoint_usage
from recorder.agents.parsing.values import (
    Record,
    amount,
    content_text,
    exit_status,
    first_string,
    record,
    records,
    string,
    unix_time,
)
from recorder.model.transcript import TOKEN_KINDS, Fault, NativeLog, Request, Step, Transcript, Usage, total_usage

_ELSEWHERE = "A part of this trajectory is in another file, which imports as a session of its own."


def parse(log: NativeLog) -> Transcript:
    transcript = Transcript()
    root = record(json_document(next(iter(log.values()), b""), transcript.notes))
    agent = record(root.get("agent"))
    transcript.native_id = first_string(root, "session_id", "trajectory_id") or None
    transcript.agent = string(agent.get("name")) or None
    transcript.agent_version = string(agent.get("version")) or None
    transcript.cwd = string(record(agent.get("extra")).get("cwd")) or None
    main = _read(Conversation(transcript), root)
    subagents: list[Conversation] = []
    waiting = records(root.get("subagent_trajectories"))
    for trajectory in waiting:
        waiting += records(trajectory.get("subagent_trajectories"))
        name = string(trajectory.get("trajectory_id")) or f"agent-{len(subagents) + 1}"
        subagents.append(_read(Conversation(transcript, name), trajectory))
    _count_the_rest(transcript, record(root.get("final_metrics")))
    return main.finish(subagents)


def _read(conversation: Conversation, trajectory: Record) -> Conversation:
    default_model = string(record(trajectory.get("agent")).get("model_name"))
    if trajectory.get("continued_trajectory_ref"):
        conversation.transcript.notes.append(_ELSEWHERE)
    for step in records(trajectory.get("steps")):
        results = records(record(step.get("observation")).get("results"))
        references = [each for result in results for each in records(result.get("subagent_trajectory_ref"))]
        if any(each.get("trajectory_path") for each in references):
            conversation.transcript.notes.append(_ELSEWHERE)
        source, at_s = step.get("source"), unix_time(step.get("timestamp"))
        text, extra = content_text(step.get("message")), record(step.get("extra"))
        if source == "user":
            conversation.prompt(text, at_s)
        elif source == "agent":
            usage = None if step.get("is_copied_context") else _usage(record(step.get("metrics")))
            conversation.request(usage, string(step.get("model_name")) or default_model, at_s)
            conversation.say("reasoning", string(step.get("reasoning_content")), at_s)
            conversation.say("text", text, at_s)
            conversation.answered = bool(text)
            _read_calls(conversation, records(step.get("tool_calls")), results, at_s)
        elif extra.get("kind") == "error":
            conversation.error(text, at_s, extra.get("http_status"))
        elif source != "system":
            conversation.unknown(source)
    conversation.name_model(default_model)
    return conversation


def _read_calls(conversation: Conversation, calls: list[Record], results: list[Record], at_s: float | None) -> None:
    by_call: dict[str, Record] = {}
    for result in results:
        merged = by_call.setdefault(string(result.get("source_call_id")), {})
        texts = [content_text(each.get("content")) for each in (merged, result)]
        merged.update(result, content="\n".join(filter(None, texts)))
    # Some agents have no tools, but write their commands in the message.
    for call in calls or [{"function_name": "action"}] * ("" in by_call):
        call_id = string(call.get("tool_call_id"))
        made = conversation.call(call_id, string(call.get("function_name")), record(call.get("arguments")), at_s)
        # A result that names no call, such as a terminal's screen, answers all of the step's calls.
        if (answer := by_call.get(call_id, by_call.get(""))) is not None:
            _read_result(made, answer, at_s)
            if not answer.get("extra"):
                conversation.transcript.notes.append("This trajectory does not say which tool calls failed.")


def _read_result(step: Step, result: Record, at_s: float | None) -> None:
    """ATIF has no field for failure or duration; `extra` has them in our own exports and in some others."""
    extra = record(result.get("extra"))
    duration_s = amount(extra.get("duration_s"))
    end_call(
        step,
        content_text(result.get("content")),
        None if at_s is None or duration_s is None else at_s + duration_s,
        failed=bool(extra.get("is_error") or extra.get("tool_result_is_error")),
        exit_code=exit_status(extra.get("exit_code")),
        fault=cast(Fault, extra["fault"]) if extra.get("fault") in get_args(Fault) else None,
    )
    if result.get("subagent_trajectory_ref"):
        step.tool_kind = "delegate"


def _usage(metrics: Record, prefix: str = "") -> Usage | None:
    extra = record(metrics.get("extra"))
    return disjoint_usage(
        input=metrics.get(f"{prefix}prompt_tokens"),
        cache_read=metrics.get(f"{prefix}cached_tokens"),
        cache_write=extra.get(f"{prefix}cache_creation_input_tokens"),
        output=metrics.get(f"{prefix}completion_tokens"),
        reasoning=extra.get("reasoning_output_tokens", extra.get("reasoning_tokens")),
        cost=metrics.get(f"{prefix}cost_usd"),
        input_has_cache=True,
        output_has_reasoning=True,
    )


def _count_the_rest(transcript: Transcript, final_metrics: Record) -> None:
    """The totals may cover requests that have no step, or be the only figures in the file."""
    final = _usage(final_metrics, "total_")
    if final is None:
        return
    counted = total_usage(request.usage for request in transcript.requests)
    rest = Usage()
    if _tokens(final) > _tokens(counted):
        for kind in TOKEN_KINDS:
            if getattr(final, kind) is not None:
                setattr(rest, kind, max(getattr(final, kind) - (getattr(counted, kind) or 0), 0))
        transcript.requests.append(Request(model=transcript.model, usage=rest))
    if final.cost_usd and final.cost_usd >= (counted.cost_usd or 0):
        charge_total(transcript.requests, final.cost_usd)


def _tokens(usage: Usage) -> int:
    return sum(getattr(usage, kind) or 0 for kind in TOKEN_KINDS)
