"""Codex's tool calls. The model's call gives the start; the item that ran gives the end and the result."""

import re
from dataclasses import dataclass, field

from recorder.agents.parsing.conversation import Conversation, end_call
from recorder.agents.parsing.edits import patch_edits
from recorder.agents.parsing.json_text import load_json
from recorder.agents.parsing.tools import fault_of, relative, summary
from recorder.agents.parsing.values import Record, content_text, exit_status, first_string, record, string
from recorder.model.transcript import DescribedEdit, Step

_EXIT_CODE = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d{1,9})$", re.MULTILINE)
_REFUSAL = ("unsupported ", "failed to ", "unable to ", "aborted", "Script failed")


@dataclass
class _Script:
    """Some models call one tool, `exec`, with JavaScript that calls the others."""

    step: Step
    ran: list[Step] = field(default_factory=list)


class Calls:
    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self.completed: set[str] = set()
        self.failed: set[str] = set()
        self.scripts: list[_Script] = []
        self.earlier_scripts = 0  # those of earlier turns
        self.latest_end_s = 0.0  # of what scripts ran

    def begin_turn(self) -> None:
        """A script that a kill left without a result ran nothing more."""
        self.earlier_scripts = len(self.scripts)

    def begin(self, item: Record, at_s: float | None) -> None:
        given = item.get("arguments") or item.get("action")
        arguments = record(load_json(given) if isinstance(given, str) else given)
        if not arguments and (raw := string(item.get("input") or given)) not in ("", "{}"):
            arguments = {"input": raw}
        tool = string(item.get("name")) or string(item.get("type")).removesuffix("_call")
        step = self.conversation.call(item.get("call_id"), tool, arguments, at_s)
        if step.tool_kind == "shell":
            command = arguments.get("command") or arguments.get("cmd")
            script = string(command[-1] if command and isinstance(command, list) else command)
            if "*** Begin Patch" in script and "apply_patch" in f"{command}"[:300]:  # Codex applies it itself
                step.tool_kind, step.edits = "edit", patch_edits(script, self.conversation.transcript.cwd)
                step.text = ", ".join(dict.fromkeys(edit.path for edit in step.edits))
        if tool == "exec":
            step.text = summary("shell", {"command": arguments.get("input")}, None)
            self.scripts.append(_Script(step))
        elif not item.get("call_id"):  # run by the provider, like a web search, so no output follows
            end_call(step, "", at_s)

    def answer(self, item: Record, at_s: float | None) -> None:
        call_id = string(item.get("call_id"))
        step = self.conversation.calls.get(call_id)
        if step is None or call_id in self.completed:
            return
        given = item.get("output")
        output = content_text(record(given).get("content", given))
        if step.tool_kind not in ("shell", "edit"):
            failed = call_id in self.failed or output.startswith(_REFUSAL)
            end_call(step, output.rpartition("Script error:\n")[2] if failed else output, at_s, failed=failed)
            return
        output, exit_code, ran = _command_result(output)
        if step.tool_kind == "edit":
            end_call(step, output, at_s, failed=bool(exit_code) or not (ran or output.startswith("Success")))
        else:
            end_call(step, output, at_s, failed=not ran, exit_code=exit_code)

    def complete(self, item: Record, started_s: float | None, ended_s: float | None) -> None:
        call_id, status = string(item.get("id")), item.get("status")
        if item.get("type") == "McpToolCall" and status == "failed":
            self.failed.add(call_id)
        if item.get("type") not in ("CommandExecution", "FileChange") or item.get("source") == "user_shell":
            return
        if self.conversation.answered and item.get("exit_code") == -1:  # left running, and killed as Codex exits
            return
        step = self.conversation.calls.get(call_id) or self._called_by_script(item, started_s, ended_s)
        output = first_string(item, "aggregated_output", "stdout", "stderr")
        if status == "declined":
            end_call(step, output, ended_s, fault="denied")
        else:
            end_call(step, output, ended_s, failed=status == "failed", exit_code=exit_status(item.get("exit_code")))
        if output or status != "failed":  # otherwise only the call's output says what went wrong
            self.completed.add(call_id)

    def _called_by_script(self, item: Record, started_s: float | None, ended_s: float | None) -> Step:
        script = self._script_at(started_s or 0)
        if script and started_s:
            # The item's own start is noted late, after a quick command has already changed its files.
            started_s = min(started_s, max(script.step.started_s or 0, self.latest_end_s))
        self.latest_end_s = ended_s or 0
        step = _ran(Conversation(self.conversation.transcript, self.conversation.subagent), item, started_s)
        (script.ran if script else self.conversation.steps).append(step)
        return step

    def _script_at(self, at_s: float) -> _Script | None:
        """Scripts run one after another, and a command may outlive the one that started it."""
        found = None
        for script in reversed(self.scripts[self.earlier_scripts :]):
            if script.step.duration_s is not None and (script.step.ended_s or 0) < at_s:
                break
            found = script
        return found

    def unfold_scripts(self) -> None:
        """What a script ran takes its place. If the script then failed, that follows."""
        ran = {id(script.step): script.ran for script in self.scripts}
        steps = []
        for step in self.conversation.steps:
            inner = ran.get(id(step), [])
            for each in inner:
                each.context_tokens = step.context_tokens
            steps += inner
            if inner and step.ok is False:
                step.started_s, step.duration_s = step.ended_s, 0
            if not inner or step.ok is False:
                steps.append(step)
        self.conversation.steps = steps


def _ran(conversation: Conversation, item: Record, started_s: float | None) -> Step:
    if item["type"] == "CommandExecution":
        return conversation.call(None, "exec_command", {"command": item.get("command")}, started_s)
    changes, cwd = record(item.get("changes")), conversation.transcript.cwd
    step = conversation.call(None, "apply_patch", {"changes": changes}, started_s)
    step.text = ", ".join(relative(path, cwd) for path in changes)
    step.edits = [edit for path, change in changes.items() for edit in _edits(relative(path, cwd), record(change), cwd)]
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


def _edits(path: str, change: Record, cwd: str | None) -> list[DescribedEdit]:
    if change.get("type") == "add":
        return [DescribedEdit(path=path, status="added", new=string(change.get("content")))]
    if change.get("type") == "delete":
        return [DescribedEdit(path=path, status="deleted", old=string(change.get("content")))]
    header = f"*** Update File: {path}\n"
    if moved_to := string(change.get("move_path")):
        header += f"*** Move to: {moved_to}\n"
    return patch_edits(header + string(change.get("unified_diff")), cwd)
