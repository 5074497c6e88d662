"""Gemini CLI's session files, as steps: one JSON document in older versions, a line for each update in newer ones."""

import hashlib
import re
from itertools import pairwise
from pathlib import PurePosixPath

from recorder.agents.parsing.conversation import Conversation, Failure, end_call, overwrote
from recorder.agents.parsing.json_text import first_record, json_document, json_lines
from recorder.agents.parsing.tools import PATH_KEYS
from recorder.agents.parsing.usage import disjoint_usage
from recorder.agents.parsing.values import Record, count, first_string, record, records, string, unix_time
from recorder.model.transcript import NativeLog, Step, Transcript, Usage

_ENVIRONMENT_ID = "d04923d38bb0f6017037e74183378ef4"  # of the message that describes the machine, in every session
_INJECTED = (
    "<session_context>", "<hook_context>", "<state_snapshot>", "System: ", "[System: ", "This is the Gemini CLI.",
    "I ran the following shell command:", "Here is the user's editor context", "User has manually exited Plan Mode.",
    "Here is a summary of changes in the user's editor context",
)  # fmt: skip
# A failed request leaves no trace in the session's file, only a report with its time in the name.
_REPORT_NAME = re.compile(r"gemini-client-error-.*(\d{4}-\d\d-\d\dT\d\d)-(\d\d)-(\d\d)-(\d{3})Z")
_ATTACHMENTS = "--- Content from referenced files ---"
# Only among the fields that close a command's result, since its own output may say the same.
_EXIT_CODE = re.compile(
    r"\nExit Code: (-?\d{1,9})(?:\n(?:Signal|Background PIDs|Process Group PGID): .*|\n</\w+>){0,4}\s*\Z"
)


def parse(log: NativeLog) -> Transcript:
    transcript = Transcript()
    main, subagents = Conversation(transcript), []
    failures = []
    for name, data in log.items():
        header = first_record(data)
        if report := _REPORT_NAME.search(name):
            at_s = unix_time("{}:{}:{}.{}Z".format(*report.groups()))
            failures.append(Failure(string(record(header.get("error")).get("message")), at_s))
            continue
        session_id = string(header.get("sessionId"))
        if header.get("kind") == "subagent":
            conversation = Conversation(transcript, f"agent-{session_id[-8:]}")
            subagents.append(conversation)
        else:
            conversation, transcript.native_id = main, session_id or None
        whole = "messages" in header
        updates = [record(json_document(data, transcript.notes))] if whole else json_lines(data, transcript.notes)
        history = _History(conversation)
        for update in updates:
            history.update(update)
        transcript.cwd = transcript.cwd or history.folder_hashed_as(header.get("projectHash"))
        history.read()
    main.add_errors(failures)
    return main.finish(subagents)


class _History:
    """A message is written again whenever it changes. Rewinds and patches are not applied: the work was still done."""

    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self.messages: dict[str, Record] = {}
        self.scheduled_s: dict[str, float | None] = {}

    def update(self, update: Record) -> None:
        if "id" in update and "$patch" not in update:
            self.messages.setdefault(string(update["id"]), {}).update(update)
            for call in records(update.get("toolCalls")):
                if call.get("status") == "scheduled":
                    self.scheduled_s.setdefault(string(call.get("id")), unix_time(call.get("timestamp")))
        elif "sessionId" in update or "$set" in update:
            for message in records(record(update.get("$set", update)).get("messages")):
                self.messages.setdefault(string(message.get("id")), message)
        elif "$patch" not in update and "$rewindTo" not in update:
            self.conversation.unknown(update.get("type") or next(iter(update), None))

    def folder_hashed_as(self, project_hash: object) -> str | None:
        """The log has only a hash of the working folder, which is found among the parents of the files touched."""
        for message in self.messages.values():
            for call in records(message.get("toolCalls")):
                for source in (call.get("args"), call.get("resultDisplay")):
                    for folder in PurePosixPath(first_string(record(source), *PATH_KEYS)[:1000]).parents:
                        if hashlib.sha256(str(folder).encode()).hexdigest() == project_hash:
                            return str(folder)
        return None

    def read(self) -> None:
        conversation = self.conversation
        for message, following in pairwise([*self.messages.values(), {}]):
            kind, at_s = message.get("type"), unix_time(message.get("timestamp"))
            text = _words(message.get("displayContent") or message.get("content"))
            if kind == "gemini":
                self._read_reply(message, "" if _is_made_up(message) else text, at_s)
            elif kind == "error":
                conversation.error(text, at_s)
            elif kind == "user":
                injected = message.get("id") == _ENVIRONMENT_ID or text.lstrip().startswith(_INJECTED)
                if not (injected or _is_made_up(following)):
                    conversation.prompt(text.partition(_ATTACHMENTS)[0].strip(), at_s)
            elif kind not in ("info", "warning"):
                conversation.unknown(kind)

    def _read_reply(self, message: Record, text: str, at_s: float | None) -> None:
        conversation = self.conversation
        conversation.request(_usage(record(message.get("tokens"))), string(message.get("model")), at_s)
        for thought in records(message.get("thoughts")):
            words = f"{string(thought.get('subject'))}\n{string(thought.get('description'))}".strip()
            conversation.say("reasoning", words, unix_time(thought.get("timestamp")) or at_s)
        conversation.say("text", text, at_s)
        conversation.answered = bool(text.strip())
        started_s = previous_s = at_s
        for call in records(message.get("toolCalls")):
            ended_s = unix_time(call.get("timestamp"))
            if ended_s != previous_s:  # older versions time only the end of each batch of calls
                started_s, previous_s = previous_s, ended_s
            scheduled_s = self.scheduled_s.get(string(call.get("id")))
            step = conversation.call(
                call.get("id"), string(call.get("name")), record(call.get("args")), scheduled_s or started_s
            )
            if call.get("status") in ("success", "error", "cancelled"):
                _read_result(step, call, ended_s)


def _is_made_up(message: Record) -> bool:
    """A reply that no model gave. Compaction writes a summary and the latest turns again, as new messages."""
    return message.get("type") == "gemini" and "model" not in message and isinstance(message.get("content"), list)


def _read_result(step: Step, call: Record, ended_s: float | None) -> None:
    responses = [record(record(part.get("functionResponse")).get("response")) for part in records(call.get("result"))]
    output = "\n".join(filter(None, (first_string(response, "error", "output") for response in responses)))
    failed = call["status"] != "success" or any("error" in response for response in responses)
    exit_code = None
    if step.tool_kind == "shell" and "Command moved to background" not in output[:100]:
        failed = failed or output.startswith("Command was ")  # cancelled, by a person or by its timeout
        found = _EXIT_CODE.search(output[-400:])
        exit_code = int(found[1]) if found else None if failed else 0
    end_call(step, output or string(call.get("resultDisplay")), ended_s, failed=failed, exit_code=exit_code)
    display = record(call.get("resultDisplay"))
    if original := string(display.get("originalContent")):
        overwrote(step, original)
    elif output.startswith("Successfully overwrote"):
        overwrote(step)


def _words(content: object) -> str:
    if isinstance(content, str):
        return content
    parts = records(content)
    if any("functionResponse" in part for part in parts):
        return ""
    return "".join(string(part.get("text")) for part in parts if not part.get("thought"))


def _usage(tokens: Record) -> Usage | None:
    return disjoint_usage(
        input=(count(tokens.get("input")) or 0) + (count(tokens.get("tool")) or 0),
        cache_read=tokens.get("cached"),
        output=tokens.get("output"),
        reasoning=tokens.get("thoughts"),
        input_has_cache=True,
    )
