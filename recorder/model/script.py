"""What a scripted model does, in actions that any CLI can play. Read from a task's scripts/NAME.toml."""

from pydantic import Field

from recorder.model.base import WrittenByUser

SCRIPTED = "scripted/"  # the prefix of a scripted model's name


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
    delegate: list["Action"] | None = None  # what the sub-agent does
    call: RawCall | None = None
    status: int | None = None  # answer with this HTTP error instead, every time
    retry_after_ms: int = 50
    delay_s: float = 0


class ScriptTurn(WrittenByUser):
    actions: list[Action] = Field(min_length=1)


class Script(WrittenByUser):
    """The nth prompt of a conversation, corrections included, gets the nth turn."""

    description: str = ""
    turns: list[ScriptTurn] = Field(min_length=1)
