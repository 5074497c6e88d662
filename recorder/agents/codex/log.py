"""Codex's rollout files, as steps. Each thread, the main one or a sub-agent's, has files of its own."""

from recorder.agents.codex.header import parent_thread, thread_header
from recorder.agents.codex.log_calls import Calls
from recorder.agents.parsing.conversation import Conversation
from recorder.agents.parsing.json_text import first_record, json_lines
from recorder.agents.parsing.usage import disjoint_usage
from recorder.agents.parsing.values import Record, content_text, count, first_string, record, string, unix_time
from recorder.model.transcript import NativeLog, Transcript

_WITHOUT_STEPS = {
    "session_meta", "world_state", "state", "ghost_snapshot", "compaction", "additional_tools",
    "context_compaction", "configuration_update", "dynamic_tools_updated", "inter_agent_communication",
    "inter_agent_communication_metadata", "security_risk_score", "realtime_item",
}  # fmt: skip
_AFTER_EDITORS_CONTEXT = "## My request for Codex:\n"


def parse(log: NativeLog) -> Transcript:
    transcript = Transcript()
    files = sorted(((thread_header(first_record(data)), data) for data in log.values()), key=lambda f: _order(f[0]))
    if not files:
        return transcript
    root = files[0][0]
    transcript.native_id = string(root.get("id")) or None
    transcript.cwd = string(root.get("cwd")) or None
    transcript.agent_version = string(root.get("cli_version")) or None
    transcript.commit = string(record(root.get("git")).get("commit_hash")) or None
    threads: dict[str, _Thread] = {}
    for header, data in files:
        thread_id = string(header.get("id"))
        if thread_id not in threads:
            name = f"{string(header.get('agent_nickname')) or 'agent'}-{thread_id[-6:]}"
            threads[thread_id] = _Thread(Conversation(transcript, None if header is root else name), header)
        for line in json_lines(data, transcript.notes):
            threads[thread_id].read(line)
    for thread in threads.values():
        thread.calls.unfold_scripts()
    main, *subagents = (thread.conversation for thread in threads.values())
    return main.finish(subagents)


def _order(header: Record) -> tuple[bool, str, str]:
    """The main thread first. After a rewind, a thread goes on in a later file."""
    return parent_thread(header) is not None, string(header.get("id")), string(header.get("timestamp"))


class _Inheritance:
    """Tells the copy of its parent's history, with which a fork or a sub-agent may start, from a thread's own work."""

    def __init__(self, header: Record) -> None:
        self.id = string(header.get("id"))
        self.first_own = count(header.get("subagent_history_start_ordinal"))
        self.copying = bool(header.get("forked_from_id"))
        self.derived = self.copying or parent_thread(header) is not None
        self.created_s: float | None = None
        self.in_parents_turn = False

    def covers(self, line: Record, payload: Record, at_s: float | None) -> bool:
        if self.first_own is not None and (ordinal := count(line.get("ordinal"))) is not None:
            return ordinal < self.first_own
        self.created_s = self.created_s or at_s
        if line.get("type") == "session_meta" and payload.get("id") != self.id:
            self.derived = self.copying = True
        turn_id = string(payload.get("turn_id"))
        if self.derived and turn_id[14:15] == "7":  # version 7 UUIDs sort by time, and copies keep theirs
            self.copying = self.in_parents_turn = turn_id < self.id
        elif not self.in_parents_turn and (at_s or 0) > (self.created_s or 0) + 1:  # copies are written at once
            self.copying = False
        return self.copying


class _Thread:
    def __init__(self, conversation: Conversation, header: Record) -> None:
        self.conversation = conversation
        self.calls = Calls(conversation)
        self.inheritance = _Inheritance(header)
        self.inherited = False
        self.started_s = unix_time(header.get("timestamp"))
        self.model = ""
        self.marks_turns = False
        self.reviewing = False  # the reviewer is a sub-agent, whose items are copied here
        self.has_usage_records = False
        self.running_total: object = None
        self.counted_steps = 0
        self.counted_s = 0.0

    def read(self, line: Record) -> None:
        kind, payload, at_s = string(line.get("type")), record(line.get("payload")), unix_time(line.get("timestamp"))
        self.inherited = self.inheritance.covers(line, payload, at_s)
        if self.inherited and self.conversation.subagent and payload.get("type") != "token_count":
            return
        if kind == "event_msg":
            self._read_event(payload, at_s)
        elif kind == "response_item":
            self._read_item(payload, at_s)
        elif kind == "turn_context":
            self.model = string(payload.get("model")) or self.model
            self.conversation.name_model(self.model)
        elif kind == "compacted":
            self._drop_summary(string(payload.get("message")))
        elif kind == "token_usage_record":
            self.has_usage_records = True
            self._count(record(payload.get("usage")), string(payload.get("model")), at_s)
        elif kind and "payload" not in line and kind not in _WITHOUT_STEPS:
            self._read_bare_item(line)
        elif kind and kind not in _WITHOUT_STEPS:
            self.conversation.unknown(kind)

    def _drop_summary(self, compacted: str) -> None:
        """It is written as a reply, but shortens the context and is not said to the user."""
        steps = self.conversation.steps
        if steps and steps[-1].kind == "text" and compacted.endswith(steps[-1].text):
            steps.pop()
            self.counted_steps = min(self.counted_steps, len(steps))

    def _read_bare_item(self, item: Record) -> None:
        text = content_text(item.get("content"))
        if item.get("role") == "user" and not text.startswith(("<environment_context>", "<user_instructions>")):
            self.conversation.prompt(text, None if self.conversation.steps else self.started_s)
        self._read_item(item, None)

    def _read_item(self, item: Record, at_s: float | None) -> None:
        """What went to and from the model. Prompts are read from events: here they look like injected context."""
        kind, conversation = string(item.get("type")), self.conversation
        if kind == "message":
            if item.get("role") == "assistant":
                conversation.say("text", content_text(item.get("content")), at_s)
                conversation.answered = not self.marks_turns
        elif kind == "reasoning":
            conversation.say("reasoning", content_text(item.get("summary")) or content_text(item.get("content")), at_s)
        elif kind == "agent_message":  # how one agent gives another its task
            if conversation.subagent:
                conversation.prompt(content_text(item.get("content")), at_s)
        elif kind.endswith("_call"):
            self.calls.begin(item, at_s)
        elif kind.endswith("_output"):
            self.calls.answer(item, at_s)
        elif kind not in _WITHOUT_STEPS:
            conversation.unknown(kind)

    def _read_event(self, event: Record, at_s: float | None) -> None:
        kind, conversation = event.get("type"), self.conversation
        item = record(event.get("item"))
        if kind == "user_message":
            self._read_prompt(string(event.get("message")), at_s)
        elif kind == "item_completed" and item.get("type") == "UserMessage":
            self._read_prompt(content_text(item.get("content")), at_s)
        elif item.get("type") in ("EnteredReviewMode", "ExitedReviewMode"):
            self.reviewing = item["type"] == "EnteredReviewMode"
        elif kind == "item_completed" and not self.reviewing:
            self.calls.complete(
                item, unix_time(event.get("started_at_ms")), unix_time(event.get("completed_at_ms")) or at_s
            )
        elif kind == "token_count":
            self._read_token_count(record(event.get("info")), at_s)
        elif kind == "task_started":
            self.marks_turns, conversation.answered, conversation.cut_off = True, False, False
            self.calls.begin_turn()
        elif kind == "turn_aborted":
            self.reviewing = conversation.answered = False
        elif kind in ("error", "stream_error"):
            self._read_error(event, at_s)
        elif kind == "task_complete":
            failed = bool(conversation.steps) and conversation.steps[-1].kind == "error"
            if event.get("error") and not failed:
                self._read_error(record(event["error"]), at_s)
            conversation.answered = not (failed or event.get("error") or conversation.cut_off)

    def _read_prompt(self, text: str, at_s: float | None) -> None:
        if not text.startswith("<environment_context>"):
            self.conversation.prompt(text.rpartition(_AFTER_EDITORS_CONTEXT)[2], at_s)

    def _read_error(self, error: Record, at_s: float | None) -> None:
        message = first_string(error, "additional_details", "message")
        if message.endswith("reason: max_output_tokens"):
            self.conversation.hit_output_limit()
            return
        details = [record(detail) for detail in record(error.get("codex_error_info")).values()]
        known = {"unauthorized": 401, "usage_limit_exceeded": 429}.get(string(error.get("codex_error_info")))
        status = details[0].get("http_status_code") if details else known
        self.conversation.error(message, at_s, status)

    def _read_token_count(self, info: Record, at_s: float | None) -> None:
        """It is repeated with unchanged totals, and repeats the usage records of versions that write those."""
        total = info.get("total_token_usage")
        if total and total != self.running_total and not self.has_usage_records:
            self._count(record(info.get("last_token_usage")), "", at_s)
        self.running_total = total or self.running_total

    def _count(self, tokens: Record, model: str, at_s: float | None) -> None:
        usage = disjoint_usage(
            input=tokens.get("input_tokens"),
            cache_read=tokens.get("cached_input_tokens"),
            cache_write=tokens.get("cache_write_input_tokens"),
            output=tokens.get("output_tokens"),
            reasoning=tokens.get("reasoning_output_tokens"),
            input_has_cache=True,
            output_has_reasoning=True,
        )
        steps = self.conversation.steps
        # Some versions write a response's items just after its usage, and others before it.
        produced = [step for step in steps[self.counted_steps :] if (step.started_s or 0) > self.counted_s + 0.002]
        self.conversation.request(None if self.inherited else usage, model or self.model, at_s, produced)
        self.counted_steps, self.counted_s = len(steps), at_s or 0
