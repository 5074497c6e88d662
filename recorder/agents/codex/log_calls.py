"""Codex's tool calls. The model's call gives the start; the item that ran gives the end and the result."""

import re

from recorder.agents.parsing.conversation import Conversation, end_call
from recorder.agents.parsing.edits import hunks, patch_edits
from recorder.agents.parsing.json_text import load_json
from recorder.agents.parsing.tools import fault_of, relative
from recorder.agents.parsing.values import Record, content_text, exit_status, first_string, record, string
from recorder.model.transcript import DescribedEdit, Step

_EXIT_CODE = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d{1,9})$", re.MULTILINE)
_REFUSAL = ("unsupported ", "failed to ", "aborted", "Script failed")


class Calls:
    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self.completed: set[str] = set()
        # Some models call one tool, `exec`, with JavaScript that calls the others. What that runs takes its place.
        self.script: Step | None = None
        self.script_at_s: float | None = None

    def begin(self, item: Record, at_s: float | None) -> None:
        given = item.get("arguments") or item.get("action")
        arguments = record(load_json(given) if isinstance(given, str) else given)
        if not arguments and (raw := string(item.get("input") or given)) not in ("", "{}"):
            arguments = {"input": raw}
        tool = string(item.get("name")) or string(item.get("type")).removesuffix("_call")
        step = self.conversation.call(item.get("call_id"), tool, arguments, at_s)
        if step.tool_kind == "shell":
            command = arguments.get("command") or arguments.get("cmd")
            script = string(command[-1] if isinstance(command, list) else command)
            if "*** Begin Patch" in script and "apply_patch" in f"{command}"[:300]:  # Codex applies it itself
                step.tool_kind, step.edits = "edit", patch_edits(script, self.conversation.transcript.cwd)
                step.text = ", ".join(dict.fromkeys(edit.path for edit in step.edits))
        if tool == "exec":
            self.script, self.script_at_s = step, at_s
        elif "call_id" not in item:  # run by the provider, like a web search, so no output follows
            end_call(step, "", at_s)

    def answer(self, item: Record, at_s: float | None) -> None:
        call_id = string(item.get("call_id"))
        step = self.conversation.calls.get(call_id)
        if step is None or call_id in self.completed:
            return
        given = item.get("output")
        output = content_text(record(given).get("content", given))
        if step.tool == "exec":
            self.script = self.script_at_s = None
        if step.tool_kind not in ("shell", "edit"):
            end_call(step, output, at_s, failed=output.startswith(_REFUSAL))
            return
        output, exit_code, ran = _command_result(output)
        if step.tool_kind == "edit":
            end_call(step, output, at_s, failed=bool(exit_code) or not (ran or output.startswith("Success")))
        else:
            end_call(step, output, at_s, failed=not ran, exit_code=exit_code)

    def complete(self, item: Record, started_s: float | None, ended_s: float | None) -> None:
        if item.get("type") not in ("CommandExecution", "FileChange") or item.get("source") == "user_shell":
            return
        call_id, status = string(item.get("id")), item.get("status")
        step = self.conversation.calls.get(call_id) or self._called_by_script(item, started_s, ended_s)
        output = first_string(item, "aggregated_output", "stdout", "stderr")
        if status == "declined":
            end_call(step, output, ended_s, fault="denied")
        else:
            end_call(step, output, ended_s, failed=status == "failed", exit_code=exit_status(item.get("exit_code")))
        if output or status != "failed":  # otherwise only the call's output says what went wrong
            self.completed.add(call_id)

    def _called_by_script(self, item: Record, started_s: float | None, ended_s: float | None) -> Step:
        conversation = self.conversation
        if self.script and conversation.steps[-1] is self.script:
            conversation.steps.pop()
        if self.script_at_s:
            started_s, self.script_at_s = self.script_at_s, ended_s
        if item["type"] == "CommandExecution":
            return conversation.call(item.get("id"), "exec_command", {"command": item.get("command")}, started_s)
        changes = record(item.get("changes"))
        step = conversation.call(item.get("id"), "apply_patch", {"changes": changes}, started_s)
        paths = {relative(path, conversation.transcript.cwd): record(change) for path, change in changes.items()}
        step.text = ", ".join(paths)
        step.edits = [edit for path, change in paths.items() for edit in _edits(path, change)]
        return step


def _command_result(output: str) -> tuple[str, int | None, bool]:
    """The output proper, the exit code, and whether anything ran at all."""
    wrapped = record(load_json(output)) if output.startswith('{"') else {}
    if "metadata" in wrapped:
        return string(wrapped.get("output")), exit_status(record(wrapped["metadata"]).get("exit_code")), True
    head, divider, body = output.partition("\nOutput:")
    if not divider or fault_of(head) != "failed":
        return output, None, False
    found = _EXIT_CODE.search(head)
    return body.removeprefix("\n"), int(found[1]) if found else None, True


def _edits(path: str, change: Record) -> list[DescribedEdit]:
    if change.get("type") == "add":
        return [DescribedEdit(path=path, status="added", new=string(change.get("content")))]
    if change.get("type") == "delete":
        return [DescribedEdit(path=path, status="deleted", old=string(change.get("content")))]
    return [DescribedEdit(path=path, old=old, new=new) for old, new in hunks(string(change.get("unified_diff")))]
