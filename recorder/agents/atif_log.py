"""A trajectory in ATIF, the format of Harbor, as steps. Any agent may have made it."""

from collections.abc import Callable, Iterator
from typing import cast, get_args

from recorder.agents.parsing.conversation import Conversation, end_call
from recorder.agents.parsing.json_text import json_document
from recorder.agents.parsing.usage import charge_total, disjoint_usage, prompt_tokens
from recorder.agents.parsing.values import (
    Record,
    amount,
    count,
    exit_status,
    first_string,
    record,
    records,
    string,
    unix_time,
)
from recorder.model.transcript import Fault, NativeLog, Request, Step, Transcript, Usage, total_usage

_ELSEWHERE = "A part of this trajectory is in another file, and is not among these steps."
# ATIF has no field for these two counts, and each of Harbor's agents has its own name for them under `extra`.
_CACHE_WRITE = ("cache_creation_input_tokens", "cache_write_tokens", "cache_write_input_tokens")
_REASONING = ("reasoning_output_tokens", "reasoning_tokens", "thoughts_tokens")
# Against the specification, Harbor leaves them out of the prompt and completion tokens of these agents' steps.
_CACHE_WRITE_APART = ("opencode", "mimo", "openclaw")
_REASONING_APART = ("opencode", "mimo")


def parse(log: NativeLog) -> Transcript:
    """Several files are one conversation, in the order of their names: each continues the one before."""
    transcript = Transcript()
    parts = [record(json_document(log[name], transcript.notes)) for name in sorted(log)] or [{}]
    agent = record(parts[0].get("agent"))
    transcript.native_id = first_string(parts[0], "session_id", "trajectory_id") or None
    transcript.agent = string(agent.get("name")) or None
    transcript.agent_version = string(agent.get("version")) or None
    transcript.cwd = string(record(agent.get("extra")).get("cwd")) or None
    embedded = _embedded(parts)
    if any(trajectory.get("continued_trajectory_ref") for trajectory in (parts[-1], *embedded.values())):
        transcript.notes.append(_ELSEWHERE)
    main = Conversation(transcript)
    subagents: dict[str, Conversation] = {}

    def subagent(name: str) -> Conversation:
        return subagents.setdefault(name, Conversation(transcript, name))

    for step in _each_once(parts):
        extra = record(step.get("extra"))  # Claude Code's sub-agents have their steps among the main ones
        own = subagent(string(extra.get("agent_id")) or "agent") if extra.get("is_sidechain") else main
        _read_step(own, step, agent)
    main.name_model(string(agent.get("model_name")))
    for name, trajectory in embedded.items():
        for step in records(trajectory.get("steps")):
            _read_step(subagent(name), step, record(trajectory.get("agent")))
    _count_the_rest(transcript, record(parts[-1].get("final_metrics")))
    return main.finish(subagents.values())


def _each_once(parts: list[Record]) -> Iterator[Record]:
    """The steps. A later part repeats earlier ones, either marked as copies or with their old times."""

    def identity(step: Record) -> tuple[str, str]:
        return string(step.get("timestamp")), string(step.get("source"))

    earlier: set[tuple[str, str]] = set()
    for n, part in enumerate(parts):
        steps = records(part.get("steps"))
        yield from (step for step in steps if not ((n and step.get("is_copied_context")) or identity(step) in earlier))
        earlier.update(identity(step) for step in steps if step.get("timestamp"))


def _embedded(parts: list[Record]) -> dict[str, Record]:
    """The sub-agents' trajectories by name, at any depth. An ID is unique only among those of one parent."""
    found: dict[str, Record] = {}
    parents = [(part, "") for part in parts]
    for parent, parents_name in parents:
        for trajectory in records(parent.get("subagent_trajectories")):
            name = string(trajectory.get("trajectory_id")) or f"agent-{len(found) + 1}"
            if parents_name and name in found:
                name = f"{parents_name}/{name}"
            found[name] = trajectory
            parents.append((trajectory, name))
    return found


def _read_step(conversation: Conversation, step: Record, agent: Record) -> None:
    results = records(record(step.get("observation")).get("results"))
    references = [each for result in results for each in records(result.get("subagent_trajectory_ref"))]
    if any(each.get("trajectory_path") for each in references):
        conversation.transcript.notes.append(_ELSEWHERE)
    source, at_s = step.get("source"), unix_time(step.get("timestamp"))
    text, extra = _text(step.get("message")), record(step.get("extra"))
    if source == "user":
        conversation.prompt(text, at_s)
    elif source == "agent":
        metrics = {} if step.get("is_copied_context") else record(step.get("metrics"))
        model = string(step.get("model_name")) or string(agent.get("model_name"))
        conversation.request(_usage(metrics, agent=string(agent.get("name"))), model, at_s)
        conversation.say("reasoning", string(step.get("reasoning_content")), at_s)
        conversation.say("text", text, at_s)
        conversation.answered = bool(text)
        _read_calls(conversation, records(step.get("tool_calls")), results, at_s)
    elif extra.get("kind") == "error":
        conversation.error(text, at_s, extra.get("http_status"))
    elif source != "system":
        conversation.unknown(source)


def _text(content: object) -> str:
    """Pictures and sound lie in files of their own, which are only named."""
    if isinstance(content, str):
        return content
    texts = (
        f"[{string(part.get('type'))}: {path}]"
        if (path := string(record(part.get("source")).get("path")))
        else string(part.get("text"))
        for part in records(content)
    )
    return "\n".join(filter(None, texts))


def _read_calls(conversation: Conversation, calls: list[Record], results: list[Record], at_s: float | None) -> None:
    by_call: dict[str, Record] = {}
    for result in results:
        merged = by_call.setdefault(string(result.get("source_call_id")), {})
        texts = [_text(each.get("content")) for each in (merged, result)]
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
        _text(result.get("content")),
        None if at_s is None or duration_s is None else at_s + duration_s,
        failed=any(map(extra.get, ("is_error", "tool_result_is_error", "error"))),
        exit_code=exit_status(extra.get("exit_code")),
        fault=cast(Fault, extra["fault"]) if extra.get("fault") in get_args(Fault) else None,
    )
    if result.get("subagent_trajectory_ref"):
        step.tool_kind = "delegate"


def _usage(metrics: Record, prefix: str = "", agent: str = "") -> Usage | None:
    extra = record(metrics.get("extra"))

    def under_any(names: tuple[str, ...]) -> int | None:
        return count(next((extra[key] for name in names for key in (prefix + name, name) if key in extra), None))

    prompt, written = count(metrics.get(f"{prefix}prompt_tokens")), under_any(_CACHE_WRITE)
    if prompt is not None and agent in _CACHE_WRITE_APART:
        prompt += written or 0
    return disjoint_usage(
        input=prompt,
        cache_read=metrics.get(f"{prefix}cached_tokens"),
        cache_write=written,
        output=metrics.get(f"{prefix}completion_tokens"),
        reasoning=under_any(_REASONING),
        cost=metrics.get(f"{prefix}cost_usd"),
        input_has_cache=True,
        output_has_reasoning=agent not in _REASONING_APART,
    )


def _count_the_rest(transcript: Transcript, final_metrics: Record) -> None:
    """The totals may cover requests that have no step, or be the only figures in the file."""
    final = _usage(final_metrics, "total_")
    if final is None:
        return
    counted = total_usage(request.usage for request in transcript.requests)

    def beyond(figure: Callable[[Usage], int | None]) -> int | None:
        whole = figure(final)
        return None if whole is None else max(whole - (figure(counted) or 0), 0)

    # By prompt and completion as wholes, since the totals seldom split them as finely as the steps do.
    prompt = beyond(prompt_tokens)
    completion = beyond(lambda usage: (usage.output or 0) + (usage.reasoning or 0))
    rest = disjoint_usage(
        input=None if final.input is None else prompt,
        cache_read=beyond(lambda usage: usage.cache_read),
        cache_write=beyond(lambda usage: usage.cache_write),
        output=None if final.output is None else completion,
        reasoning=beyond(lambda usage: usage.reasoning),
        input_has_cache=True,
        output_has_reasoning=True,
    )
    if rest and (prompt or completion):
        transcript.requests.append(Request(model=transcript.model, usage=rest, is_sum=True))
    if final.cost_usd and final.cost_usd >= (counted.cost_usd or 0):
        charge_total(transcript.requests, final.cost_usd)
