"""Opencode's messages and their parts, as steps."""

from recorder.agents.opencode.log_retries import DIAGNOSTICS, failed_requests, retries
from recorder.agents.opencode.log_sources import Message, NativeSession, read_sessions
from recorder.agents.parsing.conversation import Conversation, end_call, overwrote
from recorder.agents.parsing.tools import fault_of, tool_kind
from recorder.agents.parsing.usage import disjoint_usage
from recorder.agents.parsing.values import Record, count, exit_status, first_string, joined, record, string, unix_time
from recorder.model.transcript import NativeLog, Transcript, Usage

_WITHOUT_STEPS = {"step-start", "patch", "snapshot", "file", "agent", "compaction", "subtask"}
_STILL_WORKING = ("", "tool-calls", "unknown", "length", "error")
_PERSONS_COMMAND = "The following tool was executed by the user"


def parse(log: NativeLog) -> Transcript:
    transcript = Transcript()
    sessions = read_sessions({name: data for name, data in log.items() if name != DIAGNOSTICS}, transcript.notes)
    failures = failed_requests(log.get(DIAGNOSTICS, b""))
    ids = {session.id for session in sessions}
    root = next((session for session in sessions if session.parent not in ids), None)
    if root is None:
        return transcript
    transcript.native_id = root.id or None
    transcript.agent_version = string(root.info.get("version")) or None
    transcript.cwd = string(root.info.get("directory")) or None
    main, subagents = Conversation(transcript), []
    for session in sessions:
        if session is not root:
            subagents.append(
                Conversation(transcript, f"{string(session.info.get('agent')) or 'task'}-{session.id[-6:]}")
            )
        conversation = main if session is root else subagents[-1]
        _read_session(conversation, session)
        conversation.add_errors(retries(failures.get(session.id, []), conversation.steps))
    return main.finish(subagents)


def _read_session(conversation: Conversation, session: NativeSession) -> None:
    asked = Message({}, [])
    for message in session.messages:
        created_s = message.created_s
        if message.info.get("role") == "user":
            # When a request overflows the context, its prompt is written again after the summary.
            if not (_overflowed(asked) and _repeats_prompt(message, conversation)):
                _read_prompt(conversation, message, created_s)
            asked = message
        elif not any(part.get("synthetic") and part.get("text") == _PERSONS_COMMAND for part in asked.parts):
            # A fork starts with copies of its parent's messages, which keep their times and were paid for there.
            inherited = bool(created_s and session.created_s and created_s < session.created_s - 1)
            _read_reply(conversation, message, created_s, inherited)


def _overflowed(message: Message) -> bool:
    return any(part.get("type") == "compaction" and part.get("overflow") for part in message.parts)


def _repeats_prompt(message: Message, conversation: Conversation) -> bool:
    latest = next((step.text for step in reversed(conversation.steps) if step.kind == "prompt"), "")
    return bool(latest) and latest in _typed(message)


def _typed(message: Message) -> str:
    return "\n".join(
        first_string(part, "text", "prompt")
        for part in message.parts
        if part.get("type") in ("text", "subtask") and not (part.get("synthetic") or part.get("ignored"))
    )


def _read_prompt(conversation: Conversation, message: Message, at_s: float | None) -> None:
    conversation.prompt(_typed(message), at_s)
    conversation.answered = False
    conversation.name_model(_model(record(message.info.get("model"))))


def _read_reply(conversation: Conversation, message: Message, created_s: float | None, inherited: bool) -> None:
    info, steps = message.info, conversation.steps
    first = counted = len(steps)
    reason = string(info.get("finish"))
    conversation.context_tokens = None
    # Early versions made several requests within one message, and the message has only the last one's tokens.
    requests = [part for part in message.parts if part.get("type") == "step-finish"] or [info]
    for part in message.parts:
        if part.get("type") == "step-finish":
            conversation.request(None if inherited else _usage(part), _model(info), created_s, steps[counted:])
            counted, reason = len(steps), string(part.get("reason")) or reason
        elif info.get("summary") is not True:  # a summary shortens the context; it is not said to the user
            _read_part(conversation, part, created_s)
    if requests[0] is info:
        conversation.request(None if inherited else _usage(info), _model(info), created_s, steps[first:])
    ended_s = unix_time(record(info.get("time")).get("completed"))
    calls_tool = len(steps) > first and conversation.awaits_result
    finished = reason not in _STILL_WORKING or (not reason and ended_s is not None and len(steps) > first)
    conversation.answered = finished and not calls_tool and not info.get("error") and info.get("summary") is not True
    conversation.cut_off = reason == "length"
    if error := record(info.get("error")):
        _read_error(conversation, error, ended_s or created_s)


def _read_part(conversation: Conversation, part: Record, created_s: float | None) -> None:
    kind, time = string(part.get("type")), record(part.get("time"))
    if kind in ("text", "reasoning"):
        started_s = unix_time(time.get("start")) or created_s
        conversation.say(
            "text" if kind == "text" else "reasoning", string(part.get("text")), started_s, unix_time(time.get("end"))
        )
    elif kind == "tool":
        _read_call(conversation, part, unix_time(part.get("time_created")) or created_s)
    elif kind == "retry":
        _read_error(conversation, record(part.get("error")), unix_time(time.get("created")))
    elif kind not in _WITHOUT_STEPS:
        conversation.unknown(kind)


def _read_call(conversation: Conversation, part: Record, created_s: float | None) -> None:
    state = record(part.get("state"))
    arguments, metadata, time = (record(state.get(key)) for key in ("input", "metadata", "time"))
    tool, ended_s = string(part.get("tool")), unix_time(time.get("end"))
    step = conversation.call(part.get("callID"), tool, arguments, unix_time(time.get("start")) or created_s)
    if tool == "invalid":  # Opencode's stand-in for a call that it could not make, which it reports as completed
        step.tool = string(arguments.get("tool")) or tool
        step.tool_kind = tool_kind(step.tool)
        why = string(arguments.get("error"))
        end_call(step, why, ended_s, fault="unknown_tool" if fault_of(why) == "unknown_tool" else "malformed")
    elif state.get("status") == "error":
        end_call(step, string(state.get("error")), ended_s, failed=True)
    elif state.get("status") == "completed":
        output = string(state.get("output"))
        if "exit" in metadata and metadata["exit"] is None:  # killed by the person, its timeout or a signal
            end_call(step, output, ended_s, fault="unfinished" if "User aborted" in output[-100:] else "failed")
        else:
            end_call(step, output, ended_s, exit_code=exit_status(metadata.get("exit")))
        if metadata.get("exists"):
            overwrote(step)


def _read_error(conversation: Conversation, error: Record, at_s: float | None) -> None:
    name, data = string(error.get("name")), record(error.get("data"))
    if name == "MessageOutputLengthError":
        conversation.hit_output_limit()
    elif name != "MessageAbortedError":
        status = 401 if name == "ProviderAuthError" else data.get("statusCode")
        conversation.error(string(data.get("message")) or name, at_s, status)


def _model(info: Record) -> str:
    return joined(info.get("providerID"), info.get("modelID"))


def _usage(source: Record) -> Usage | None:
    tokens = record(source.get("tokens"))
    cache = record(tokens.get("cache"))
    without_reasoning = sum(
        count(n) or 0 for n in (tokens.get("input"), tokens.get("output"), cache.get("read"), cache.get("write"))
    )
    return disjoint_usage(
        input=tokens.get("input"),
        output=tokens.get("output"),
        reasoning=tokens.get("reasoning"),
        cache_read=cache.get("read"),
        cache_write=cache.get("write"),
        cost=source.get("cost"),
        output_has_reasoning=tokens.get("total") == without_reasoning,  # as it had in earlier versions
    )
