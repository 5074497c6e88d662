"""A model request and its reply, in terms that are the same for every wire protocol."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal

from recorder.model.endpoint import WireProtocol

Json = dict[str, Any]


@dataclass(frozen=True)
class Tool:
    name: str
    schema: Json | None  # None: it takes free text
    description: str = ""

    @property
    def size(self) -> int:
        return len(self.name) + len(self.description) + len(json.dumps(self.schema or {}, separators=(",", ":")))


@dataclass(frozen=True)
class Call:
    name: str
    arguments: str  # JSON, unless `free_text`
    free_text: bool = False


@dataclass(frozen=True)
class Message:
    role: Literal["user", "assistant", "tool"]  # "tool" carries a call's result
    text: str
    calls: tuple[Call, ...] = ()


@dataclass(frozen=True)
class ModelRequest:
    protocol: WireProtocol
    model: str
    system: str
    tools: list[Tool]
    messages: list[Message]
    stream: bool


@dataclass(frozen=True)
class Tokens:
    """Disjoint counts."""

    input: int = 0
    cache_read: int = 0
    output: int = 0
    reasoning: int = 0

    @property
    def prompt(self) -> int:
        return self.input + self.cache_read

    @property
    def completion(self) -> int:
        return self.output + self.reasoning


@dataclass(frozen=True)
class Reply:
    id: str
    text: str = ""
    reasoning: str = ""
    call: Call | None = None
    tokens: Tokens = field(default_factory=Tokens)
