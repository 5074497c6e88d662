"""Where each step lies on one axis of working time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from markupsafe import Markup

from recorder.model.transcript import Step

_RECTANGLE = '<rect class="%s" x="%.1f%%" width="%.1f%%" height="6"/>'


class Span(NamedTuple):
    """In seconds of working time. From `asked` to `began` the model was working out this step."""

    asked: float
    began: float
    ended: float


@dataclass
class Waterfall:
    spans: dict[int, Span]  # by step, for those that have a time
    total_s: float

    def share(self, seconds: float) -> float:
        """As a percentage of the axis."""
        return round(100 * seconds / self.total_s, 2)

    def bar(self, step: Step) -> Markup | None:
        """The step's own line: the wait for the model, then the step itself."""
        if not (span := self.spans.get(step.n)):
            return None
        asked, began, ended = (100 * seconds / self.total_s for seconds in span)
        own = _RECTANGLE % (_lane_of(step), min(began, 98), max(ended - began, 2))
        return Markup(f"<svg>{_RECTANGLE % ('model', asked, began - asked) if began - asked > 0.1 else ''}{own}</svg>")

    def lanes(self, steps: Sequence[Step]) -> dict[str, str]:
        """SVG paths on an axis from 0 to 100, each one unit high."""
        bars: dict[str, list[tuple[float, float]]] = {"model": [], "tool": [], "failed": [], "prompt": []}
        for step in steps:
            if span := self.spans.get(step.n):
                if span.began > span.asked:
                    bars["model"].append((span.asked, span.began))
                bars[_lane_of(step)].append((span.began, span.ended))
        return {lane: "".join(dict.fromkeys(map(self._block, spans))) for lane, spans in bars.items()}

    def _block(self, span: tuple[float, float]) -> str:
        start, end = (100 * seconds / self.total_s for seconds in span)
        return f"M{start:.1f} 0h{max(end - start, 0.2):.1f}v1H{start:.1f}z"


def _lane_of(step: Step) -> str:
    if step.ok is False or step.kind == "error":
        return "failed"
    return step.kind if step.kind in ("tool", "prompt") else "model"


def waterfall(steps: Sequence[Step]) -> Waterfall | None:
    """The wait for each prompt is cut out, or a lunch break would squeeze the work into a sliver. None without times."""
    spans: dict[int, Span] = {}
    idle = busy_until = 0.0
    for step in steps:
        if step.started_s is None:
            continue
        began = max(step.started_s - idle, 0)
        if step.kind == "prompt" and not step.subagent and began > busy_until:
            idle, began = idle + began - busy_until, busy_until
        spans[step.n] = Span(min(busy_until, began), began, began + max(step.duration_s or 0, 0))
        busy_until = max(busy_until, spans[step.n].ended)
    return Waterfall(spans, busy_until) if busy_until > 0 else None
