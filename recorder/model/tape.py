"""Recorded model traffic."""

from typing import Literal

from pydantic import Field

from recorder.model.base import Model
from recorder.model.endpoint import WireProtocol

# Of a response. "dropped": the provider broke off. "abandoned": the CLI stopped listening.
Ending = Literal["whole", "dropped", "abandoned"]


class Asked(Model):
    """What a request asked of a model. Sizes are in characters."""

    protocol: WireProtocol
    model: str
    conversation: int  # from 1, in the order they began
    position: int  # how many of the model's replies it holds
    tools: int
    system_size: int
    tools_size: int
    messages_size: int


class Exchange(Model):
    """One request and its response, without their bodies. Request headers and the URL's query are never kept."""

    n: int = 0  # from 1, in the order they ended
    started_s: float  # on the session's clock
    first_token_s: float | None = None  # from the request's start
    duration_s: float | None = None
    method: str = "POST"
    path: str = ""
    status: int | None = None  # None if no response began
    headers: dict[str, str] = Field(default_factory=dict)  # those of the response that a CLI acts on
    chunks: list[tuple[int, int]] = Field(default_factory=list)  # bytes, and milliseconds since the chunk before
    ending: Ending = "whole"
    asked: Asked | None = None  # None for other requests, such as for a list of models
    context: int | None = None  # tokens as the provider counted them, cached ones included
    cached: int | None = None
    output: int | None = None  # reasoning included

    @property
    def result(self) -> str:
        return f"{self.status or ''} {self.ending if self.ending != 'whole' else ''}".strip()

    @property
    def failed(self) -> bool:
        return self.ending == "dropped" or (self.status or 0) >= 400
