"""Turn a script's neutral action into a call of whichever tool the CLI offers for it."""

import json
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from recorder.model.script import Action, Edit, Write
from recorder.traffic.conversation import Call, Json, Tool
from recorder.traffic.patches import current_text, edit_patch, write_patch

Candidate = tuple[str, Json | str]  # a tool's name, and its arguments or free text


@dataclass(frozen=True)
class Toolbox:
    tools: list[Tool]
    cwd: Path  # where the agent sees its files
    workspace: Path  # where we can read them

    def call_for(self, action: Action) -> Call | None:
        """None if the action calls nothing, or no tool can do it."""
        if action.call:
            return Call(action.call.name, action.call.arguments)
        return self._first_offered(self._candidates(action))

    def delegation(self, prompt: str) -> Call | None:
        task = {"description": "Scripted sub-task", "prompt": prompt}
        candidates: list[Candidate] = [
            ("task", {**task, "subagent_type": "general"}),
            ("Agent", {**task, "subagent_type": "general-purpose", "run_in_background": False}),
            ("Agent", {**task, "subagent_type": "general-purpose"}),
            ("invoke_agent", {"agent_name": "generalist", "prompt": prompt}),
            ("spawn_agent", {"systemPrompt": "Follow the script.", "task": prompt}),
        ]
        return self._first_offered(candidates)

    def hand_back(self, answer: str) -> Call | None:
        """For a sub-agent that has to give its answer through a tool."""
        return self._first_offered([("complete_task", {"result": {"response": answer}})])

    def _first_offered(self, candidates: Iterable[Candidate]) -> Call | None:
        """CLIs share tool names but not arguments, so a candidate must also fit the tool's schema."""
        schemas = {tool.name: tool.schema for tool in self.tools}
        for name, arguments in candidates:
            if name not in schemas:
                continue
            schema = schemas[name]
            if isinstance(arguments, str):
                if schema is None:
                    return Call(name, arguments, free_text=True)
            elif schema and set(schema.get("required", ())) <= set(arguments) <= set(schema.get("properties", ())):
                return Call(name, json.dumps(arguments))
        return None

    def _candidates(self, action: Action) -> Iterator[Candidate]:
        if action.read is not None:
            yield from self._read(action.read)
        elif action.edit:
            yield from self._edit(action.edit)
        elif action.write:
            yield from self._write(action.write)
        elif action.search is not None:
            yield from _search(action.search)
        elif action.shell is not None:
            yield from _shell(action.shell)

    def _read(self, relative: str) -> Iterator[Candidate]:
        path = str(self.cwd / relative)
        yield "read", {"filePath": path}
        yield "read", {"path": path}
        yield "Read", {"file_path": path}
        yield "read_file", {"file_path": path}
        yield "read_files", {"files": [{"path": path}]}
        yield from _shell(shlex.join(["cat", "--", relative]))

    def _edit(self, edit: Edit) -> Iterator[Candidate]:
        path, old, new = str(self.cwd / edit.path), edit.old, edit.new
        yield "edit", {"filePath": path, "oldString": old, "newString": new}
        yield "edit", {"path": path, "edits": [{"oldText": old, "newText": new}]}
        yield "Edit", {"file_path": path, "old_string": old, "new_string": new}
        yield "replace", {"file_path": path, "instruction": "As scripted.", "old_string": old, "new_string": new}
        yield "editor", {"path": path, "old_text": old, "new_text": new}
        yield from _patch(edit_patch(edit, current_text(self.workspace, edit.path)))

    def _write(self, write: Write) -> Iterator[Candidate]:
        path, content = str(self.cwd / write.path), write.content
        yield "write", {"filePath": path, "content": content}
        yield "write", {"path": path, "content": content}
        yield "Write", {"file_path": path, "content": content}
        yield "write_file", {"file_path": path, "content": content}
        old = current_text(self.workspace, write.path)
        yield "editor", {"path": path, "new_text": content} | ({"old_text": old} if old else {})
        yield from _patch(write_patch(write))


def _patch(text: str) -> Iterator[Candidate]:
    yield "apply_patch", text
    yield "apply_patch", {"patchText": text}
    yield "apply_patch", {"input": text}
    # Codex offers the tool only to models that it knows, but takes this from any.
    yield "exec_command", {"cmd": f"apply_patch <<'END_OF_PATCH'\n{text}END_OF_PATCH"}


def _search(pattern: str) -> Iterator[Candidate]:
    for name in ("grep", "Grep", "grep_search"):
        yield name, {"pattern": pattern}
    yield "search_codebase", {"queries": [pattern]}
    yield from _shell(shlex.join(["grep", "-rnE", "--exclude-dir=.git", "-e", pattern, "."]))


def _shell(command: str) -> Iterator[Candidate]:
    for name in ("bash", "Bash", "run_shell_command"):
        yield name, {"command": command}
        yield name, {"command": command, "description": "Scripted command"}
    yield "exec_command", {"cmd": command}
    yield "run_commands", {"commands": [command]}
