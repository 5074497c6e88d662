"""What redaction replaced, and where."""

from collections import Counter, defaultdict
from typing import NamedTuple

from recorder.model.figures import counted

_PLACES_SHOWN = 6


class Replacement(NamedTuple):
    kind: str
    where: str
    times: int


class Report:
    def __init__(self) -> None:
        self._times: Counter[tuple[str, str]] = Counter()
        self.skipped = False  # nothing was looked for

    def add(self, kind: str, where: str) -> None:
        self._times[kind, where] += 1

    @property
    def replacements(self) -> list[Replacement]:
        return [Replacement(kind, where, times) for (kind, where), times in self._times.items()]

    @property
    def total(self) -> int:
        return self._times.total()

    def lines(self) -> list[str]:
        """One for each kind of secret. The values themselves are never shown."""
        by_kind = defaultdict(list)
        for replacement in self.replacements:
            by_kind[replacement.kind].append(replacement)
        lines = []
        for kind, found in sorted(by_kind.items()):
            places = ", ".join(replacement.where for replacement in found[:_PLACES_SHOWN])
            more = f" and {counted(len(found) - _PLACES_SHOWN, 'more place')}" if len(found) > _PLACES_SHOWN else ""
            lines.append(f"{kind}, {counted(sum(replacement.times for replacement in found), 'time')}: {places}{more}")
        return lines

    def summary(self) -> list[str]:
        if self.skipped:
            return ["Not redacted: any secret in the session is in this file."]
        return ["Replaced:", *(f"  {line}" for line in self.lines())] if self.total else ["No secrets were found."]
