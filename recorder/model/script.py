"""What a scripted model does, in actions that any CLI can play. Read from a task's scripts/NAME.toml."""

from typing import Self

from pydantic import Field, model_validator

from recorder.model.base import WrittenByUser

SCRIPTED = "scripted/"  # the prefix of a scripted model's name
# Made up, in US dollars for a million tokens, so that scripted sessions show how costs are compared.
SCRIPTED_PRICE = {"input": 1.0, "cache_read": 0.1, "cache_write": 1.25, "output": 5.0}

_CALLS = ("read", "edit", "write", "shell", "search", "delegate", "call")


class Edit(WrittenByUser):
    path: str
    old: str  # must occur once in the file
    new: str


class Write(WrittenByUser):
    path: str
    content: str


class RawCall(WrittenByUser):
    """A tool call sent as it stands, to script a wrong name or broken arguments."""

    name: str
    arguments: str = "{}"


class Action(WrittenByUser):
    """One reply of the model: optional `think` and `say`, with at most one tool call. With no call, the turn ends."""

    think: str | None = None
    say: str | None = None
    read: str | None = None
    edit: Edit | None = None
    write: Write | None = None
    shell: str | None = None
    search: str | None = None
    delegate: list[Action] | None = Field(None, min_length=1)  # what the sub-agent does
    call: RawCall | None = None
    status: int | None = Field(None, ge=400, le=599)  # answer with this HTTP error instead, every time
    retry_after_ms: int = Field(50, ge=0)
    delay_s: float = Field(0, ge=0, le=86400)

    @property
    def calls_a_tool(self) -> bool:
        return any(getattr(self, kind) is not None for kind in _CALLS)

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        calls = [kind for kind in _CALLS if getattr(self, kind) is not None]
        if len(calls) > 1:
            raise ValueError(f"an action has both '{calls[0]}' and '{calls[1]}'. Make them two actions")
        if not (calls or self.say or self.status):
            raise ValueError(f"an action does nothing. Give it 'say', 'status' or one of: {', '.join(_CALLS)}")
        return self


class ScriptTurn(WrittenByUser):
    actions: list[Action] = Field(min_length=1)

    @model_validator(mode="after")
    def _answers_last(self) -> Self:
        for number, action in enumerate(self.actions[:-1], 1):
            if not (action.calls_a_tool or action.status):
                raise ValueError(f"action {number} calls no tool, which ends the turn. Join it to the next action")
        return self


class Script(WrittenByUser):
    """The nth prompt of a conversation, corrections included, gets the nth turn."""

    description: str = ""
    turns: list[ScriptTurn] = Field(min_length=1)
