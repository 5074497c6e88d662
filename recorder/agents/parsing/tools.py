"""What a tool call means. The CLIs borrow each other's names for tools and arguments, so one table serves them all."""

import re
import shlex

from recorder.agents.parsing.values import Record, first_string, record, records, string
from recorder.model.transcript import Fault, Step, ToolKind

_NAMES: dict[ToolKind, str] = {
    "read": "read read_file read_files read_many_files view view_image notebookread",
    "edit": "edit multiedit write patch apply_patch notebookedit replace write_file editor write_to_file"
    " replace_in_file str_replace_editor str_replace_based_edit_tool edit_file create_file",
    "shell": "bash shell powershell exec_command shell_command local_shell write_stdin run_shell_command run_commands"
    " execute_command bash_command execute_bash",
    "search": "grep glob list ls find codesearch grep_search search_file_content list_directory search_codebase"
    " search_files list_files list_code_definition_names grep_files list_dir",
    "delegate": "task agent spawn_agent wait_agent invoke_agent delegate_to_agent codebase_investigator generalist"
    " use_subagents subagent team_run_task team_await_runs",
}
_KINDS = {name: kind for kind, names in _NAMES.items() for name in names.split()}

PATH_KEYS = ("file_path", "filePath", "path", "absolute_path", "notebook_path", "dir_path")
_TOPIC_KEYS = ("description", "pattern", "query", "url", "task", "objective", "prompt", "message", "question", "name")
_MAX_SUMMARY = 2000

# Tried in order on the start of a failed call's output. A command that ran and exited is never looked up here.
_FAULTS: dict[Fault, str] = {
    "unknown_tool": r"unavailable tool|no such tool|unknown tool|unsupported (?:custom tool )?call"
    r"|\btool \S+ (?:was )?not found",
    "malformed": r"invalid (?:input for tool|arguments|tool parameters|parameters)|InputValidationError"
    r"|failed to parse function arguments|validation failed for tool|params(?:/\S+)? must |invalid (?:patch|hunk)"
    r"|without value for required parameter|tool call \S+ was rejected before execution|^✖ invalid input",
    "denied": r"user rejected|rejected by user|specified a rule which prevents|requested permissions? to"
    r"|doesn't want to proceed|permission (?:to use|for this) .{0,300}denied|requires approval|denied by (?:the )?(?:user|policy)"
    r"|user denied|user (?:cancelled|did not allow)|patch rejected|blocked by read-only sandbox"
    r"|user dismissed this question|NOT a tool or system failure",
    "environment": r"ripgrep execution failed|(?:ripgrep \(rg\)|\bfd) is not available|spawn \S*rg ENOENT",
    "unfinished": r"tool execution aborted|^(?:operation )?aborted\b|interrupted by user|^\[Tool call (?:skipped|did not)",
}
_FAULT_PATTERNS = [(fault, re.compile(pattern, re.IGNORECASE)) for fault, pattern in _FAULTS.items()]


def tool_kind(tool: str) -> ToolKind:
    return _KINDS.get(tool.lower(), "other")


def fault_of(message: str) -> Fault:
    """Why a tool refused a call, from what it told the model."""
    start = message[:500]
    return next((fault for fault, pattern in _FAULT_PATTERNS if pattern.search(start)), "failed")


def exit_code_in(step: Step, output: str, pattern: re.Pattern[str], failed: bool) -> int | None:
    """For CLIs that report a command's status only as words, and only if it failed."""
    if step.tool_kind != "shell":
        return None
    if not failed:
        return 0
    return int(found[1]) if (found := pattern.search(output)) else None


def relative(path: str, cwd: str | None) -> str:
    return path.removeprefix(cwd.rstrip("/") + "/").removeprefix("./") if cwd else path


def summary(kind: ToolKind, arguments: Record, cwd: str | None) -> str:
    """One line that says what a call did."""
    if kind == "shell":
        text = shell_command(arguments)
    elif kind in ("read", "edit"):
        text = relative(first_string(arguments, *PATH_KEYS), cwd) or ", ".join(
            relative(path, cwd) for path in _listed(arguments.get("files") or arguments.get("paths"))
        )
    elif kind == "search":
        text = first_string(arguments, "pattern", "query", "regex") or ", ".join(_listed(arguments.get("queries")))
    else:
        text = ""
    text = text or first_string(arguments, *_TOPIC_KEYS) or relative(first_string(arguments, *PATH_KEYS), cwd)
    return " ⏎ ".join(text[:_MAX_SUMMARY].strip().splitlines())


def shell_command(arguments: Record) -> str:
    command = arguments.get("command") or arguments.get("cmd")
    if type(command) is list:
        words = [string(word) for word in command]
        return words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else shlex.join(words)
    return (
        string(command)
        or first_string(arguments, "keystrokes", "chars")
        or "; ".join(_listed(arguments.get("commands")))
    )


def _listed(value: object) -> list[str]:
    """Paths or commands, from a list of strings or of objects."""
    if records(value):
        return [first_string(record(item), "command", *PATH_KEYS) for item in records(value)]
    return [string(item) for item in value] if type(value) is list else []
