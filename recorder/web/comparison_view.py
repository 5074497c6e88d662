"""A comparison as HTML: interval plots, cost against quality, and the task grid."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from markupsafe import Markup

from recorder.analysis import wording
from recorder.analysis.report import sections
from recorder.analysis.result import Comparison, ContenderResult
from recorder.model.figures import dollars, seconds
from recorder.web.templating import render

MOST_PAIRS_PLOTTED = 10


class Point(NamedTuple):
    """Places are percentages of the plot, from its top left."""

    numbers: list[int]  # of the contenders here, as the table counts them
    x: float
    y: float
    top: float
    bottom: float


class Scatter(NamedTuple):
    title: str
    points: list[Point]
    ticks: list[tuple[float, str]]


def render_comparison(comparison: Comparison, address: Callable[[str], str]) -> Markup:
    """`address` gives the link to a session."""
    pairs = [pair for pair in comparison.pairs if pair.ci]
    return render(
        "comparison.html",
        comparison=comparison,
        numbers={row.label: number for number, row in enumerate(comparison.contenders, 1)},
        pairs=pairs[:MOST_PAIRS_PLOTTED],
        checks=dict.fromkeys(name for row in comparison.contenders for name in row.checks),
        scatter=scatter(comparison.contenders),
        tables=[section for section in sections(comparison, full=True) if section.title],
        wording=wording,
        address=address,
    )


def scatter(rows: Sequence[ContenderResult]) -> Scatter | None:
    """Pass rate against cost; against time where fewer than two contenders have a cost."""
    for title, values, label in (
        ("Cost of a session", [row.mean_cost_usd for row in rows], dollars),
        ("Median time", [row.median_s for row in rows], seconds),
    ):
        known = [
            (n, row, value)
            for n, (row, value) in enumerate(zip(rows, values, strict=True), 1)
            if value is not None and row.ci
        ]
        if len(known) > 1 and (largest := max(value for *_, value in known)):
            ticks = _round_ticks(largest)
            points: list[Point] = []
            for number, row, value in known:
                low, high = row.ci or (0, 1)
                places = (value / ticks[-1], 1 - (row.pass_rate or 0), 1 - high, 1 - low)
                _place(points, Point([number], *(round(100 * at, 1) for at in places)))
            return Scatter(title, points, [(round(100 * at / ticks[-1], 1), label(at) if at else "0") for at in ticks])
    return None


def _round_ticks(largest: float) -> list[float]:
    """From 0 to just past it, in at most four steps."""
    unit = 10.0 ** math.floor(math.log10(largest / 4))
    step = next(unit * times for times in (1, 2, 5, 10, 20) if 4 * unit * times > largest)
    return [step * n for n in range(int(largest / step) + 2)]


def _place(points: list[Point], new: Point) -> None:
    """Contenders that would hide one another share a dot."""
    for point in points:
        if abs(point.x - new.x) < 2 and point[2:] == new[2:]:
            point.numbers.extend(new.numbers)
            return
    points.append(new)
