"""What a tape says about a session: its timing, its retries, and the prompt that the CLI really sent."""

from statistics import median
from typing import NamedTuple

from recorder.model.figures import counted, number, seconds
from recorder.model.tape import Exchange
from recorder.store import Store
from recorder.store.tapes import Tape
from recorder.traffic.conversation import ModelRequest
from recorder.traffic.protocols.lookup import model_request


class TapeSummary(NamedTuple):
    requests: list[Exchange]  # to a model, in the order they began
    main: list[Exchange]  # those of the main conversation
    first: ModelRequest | None  # of that

    @property
    def failed(self) -> int:
        return sum(each.failed for each in self.requests)

    @property
    def retries(self) -> int:
        """Requests that asked again for a reply which had failed."""
        failed_last: dict[object, bool] = {}
        retries = 0
        for each in self.requests:
            place = each.asked and (each.asked.conversation, each.asked.position)
            retries += failed_last.get(place, False)
            failed_last[place] = each.failed
        return retries

    @property
    def first_token_s(self) -> float | None:
        times = [each.first_token_s for each in self.requests if each.first_token_s is not None]
        return median(times) if times else None

    def facts(self) -> list[str]:
        facts = [counted(len(self.requests), "request")]
        if self.failed:
            facts.append(f"{self.failed} failed, {counted(self.retries, 'retry', 'retries')}")
        if self.first_token_s is not None:
            facts.append(f"first token after {seconds(self.first_token_s)} (median)")
        if contexts := [each.context for each in self.main if each.context is not None]:
            facts.append(f"context from {number(contexts[0])} to {number(contexts[-1])} tokens")
        return facts

    def prompt_facts(self) -> list[str]:
        if not (self.main and (asked := self.main[0].asked)):
            return []
        return [
            f"system prompt of {counted(asked.system_size, 'character')}",
            f"{counted(asked.tools, 'tool')} described in {counted(asked.tools_size, 'character')}",
        ]

    def data(self) -> dict[str, object]:
        """For JSON."""
        return {
            "retries": self.retries,
            "first_token_s": self.first_token_s,
            "system": self.first and self.first.system,
            "tools": [tool.name for tool in self.first.tools] if self.first else [],
            "requests": [each.model_dump(include=set(Exchange.model_fields) - {"chunks"}) for each in self.requests],
        }


def summary_of(store: Store, session_id: str) -> TapeSummary | None:
    if not (tape := Tape(store, session_id)).exchanges:
        return None
    main = tape.main_conversation()
    first = model_request(main[0].path, tape.request(main[0].n)) if main else None
    return TapeSummary([each for each in tape.exchanges if each.asked], main, first)
