"""The `ui_messages.json` of a task in Cline before version 3 and in its editor extension, as steps."""

import re

from recorder.agents.parsing.conversation import Conversation, end_call
from recorder.agents.parsing.json_text import load_json
from recorder.agents.parsing.tools import fault_of
from recorder.agents.parsing.usage import disjoint_usage
from recorder.agents.parsing.values import Record, first_string, joined, record, string, unix_time
from recorder.model.transcript import Step

# What the interface calls a tool, and what the model does.
_TOOLS = {
    "readFile": "read_file",
    "editedExistingFile": "replace_in_file",
    "newFileCreated": "write_to_file",
    "listFilesTopLevel": "list_files",
    "listFilesRecursive": "list_files",
    "listCodeDefinitionNames": "list_code_definition_names",
    "searchFiles": "search_files",
}
_WITHOUT_STEPS = {
    "checkpoint_created", "task_progress", "command_output", "resume_task", "resume_completed_task",
    "api_req_finished", "info", "error", "api_req_retried", "api_req_failed", "diff_error", "deleted_api_reqs",
    "shell_integration_warning", "mistake_limit_reached", "mcp_server_request_started", "mcp_server_response",
    "browser_action_result", "user_feedback_diff", "error_retry",
}  # fmt: skip
_ANSWERS = ("completion_result", "plan_mode_respond", "followup")
_EXIT_CODE = re.compile(r"exit code:? (-?\d{1,9})", re.IGNORECASE)


def read_task(conversation: Conversation, messages: list[Record]) -> None:
    if messages:
        conversation.transcript.native_id = f"task-{messages[0].get('ts')}"
    for message in messages:
        kind, text, at_s = (
            first_string(message, "say", "ask"),
            string(message.get("text")),
            unix_time(message.get("ts")),
        )
        detail = record(load_json(text)) if text.startswith('{"') else {}
        if kind in ("task", "user_feedback") or (kind == "text" and not conversation.steps):
            conversation.prompt(text, at_s)
        elif kind == "api_req_started":
            _read_request(conversation, detail, record(message.get("modelInfo")), at_s)
        elif kind in ("text", "reasoning"):
            conversation.say("text" if kind == "text" else "reasoning", text, at_s)
        elif kind in _ANSWERS:
            conversation.say(
                "text", first_string(detail, "response", "question") or text.removesuffix("HAS_CHANGES"), at_s
            )
            conversation.answered = True
        elif kind == "command":
            conversation.call("latest", "execute_command", {"command": text.removesuffix("REQ_APP")}, at_s)
        elif kind == "tool":
            name = string(detail.get("tool"))
            conversation.call("latest", _TOOLS.get(name, name), _arguments(name, detail), at_s)
        elif kind in ("use_mcp_server", "browser_action", "browser_action_launch"):
            conversation.call("latest", string(detail.get("toolName")) or kind, detail, at_s)
        elif kind not in _WITHOUT_STEPS:
            conversation.unknown(kind)


def _arguments(tool: str, detail: Record) -> Record:
    arguments: Record = {key: detail[key] for key in ("path", "regex", "filePattern") if key in detail}
    if tool in ("editedExistingFile", "newFileCreated"):
        content = first_string(detail, "diff", "content")
        arguments["diff" if " SEARCH\n" in content else "content"] = content
    return arguments


def _read_request(conversation: Conversation, request: Record, model: Record, at_s: float | None) -> None:
    """A request carries the result of the call before it."""
    if step := conversation.calls.pop("latest", None):
        _read_result(step, string(request.get("request")), at_s)
    usage = disjoint_usage(
        input=request.get("tokensIn"),
        cache_read=request.get("cacheReads"),
        cache_write=request.get("cacheWrites"),
        output=request.get("tokensOut"),
        cost=request.get("cost"),
    )
    conversation.request(usage, joined(model.get("providerId"), model.get("modelId")), at_s)
    if failure := string(request.get("streamingFailedMessage")):
        conversation.error(failure, at_s)


def _read_result(step: Step, request: str, at_s: float | None) -> None:
    output = (request.partition("] Result:")[2] or request).partition("<environment_details>")[0].strip()
    headline = output[:200].partition("\n")[0]
    failed = headline.startswith("The tool execution failed") or fault_of(headline) == "denied"
    found = _EXIT_CODE.search(headline) if step.tool_kind == "shell" else None
    end_call(step, output, at_s, failed=failed, exit_code=int(found[1]) if found else None)
