"""A comparison laid out for reading, as sections that a terminal or Markdown can show."""

from collections.abc import Callable
from dataclasses import dataclass, field

from recorder.analysis.result import Cell, Change, Comparison, ContenderResult, Difference, Rate, TaskResult, Taste
from recorder.analysis.selection import listed
from recorder.analysis.wording import TASK_FLAGS, about, percent_range, points, points_range
from recorder.model.figures import UNKNOWN, counted, dollars, percent, seconds

MOST_PAIRS_IN_BRIEF = 10
MOST_TASKS_IN_BRIEF = 50


@dataclass
class Section:
    title: str = ""
    headers: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    names: int = 1  # the leading columns that say what a row is about
    lines: list[str] = field(default_factory=list)  # sentences under the table


def sections(comparison: Comparison, *, full: bool = False) -> list[Section]:
    """Those with something to say. Unless `full`, a few sessions give no more than one table and a verdict."""
    if not comparison.contenders:
        return [Section(lines=[comparison.headline, *comparison.notes])]
    rows = comparison.contenders
    repeated = any(row.passed + row.failed > 1 for row in rows)
    several_tasks = len(comparison.tasks) > 1
    found = [_contenders(rows)] if any(row.sessions for row in rows) else []
    found.append(Section(lines=[comparison.headline]))
    if full or repeated or any(row.held_out for row in rows):
        found.append(_details(rows))
    if full or (repeated and not comparison.changes):
        found += [_pairs(comparison, full), _effects(comparison)]
    if full:
        found.append(_checks(rows))
    if full or several_tasks or not comparison.tasks[0].ranked:
        found += _grids(comparison, full)
    found += [_taste(comparison.taste)] if comparison.taste else []
    found += [_change(change) for change in comparison.changes]
    found.append(Section(lines=(_slowest(comparison) if full or several_tasks else []) + comparison.notes))
    return [section for section in found if section.rows or section.lines]


def _fraction(rate: Rate | None) -> str:
    return UNKNOWN if rate is None or rate.pass_rate is None else f"{rate.passed}/{rate.passed + rate.failed}"


def _decimal(value: float | None) -> str:
    return UNKNOWN if value is None else f"{value:.{2 if value < 0.1 else 1}f}".rstrip("0").rstrip(".")


def _by_contender(
    title: str, rows: list[ContenderResult], columns: dict[str, Callable[[ContenderResult], str]]
) -> Section:
    """Without the columns in which nothing is known."""
    cells = {header: [show(row) for row in rows] for header, show in columns.items()}
    shown = {header: column for header, column in cells.items() if set(column) != {UNKNOWN}}
    lines = zip([row.label for row in rows], *shown.values(), strict=True)
    return Section(title, ["Contender", *shown], [list(line) for line in lines] if shown else [])


def _contenders(rows: list[ContenderResult]) -> Section:
    any_errors = any(row.errors for row in rows)
    return _by_contender(
        "",
        rows,
        {
            "Passed": _fraction,
            "Rate (95%)": lambda r: f"{percent(r.pass_rate)} ({percent_range(r.ci)})" if r.ci else UNKNOWN,
            "Errors": lambda r: str(r.errors) if any_errors else UNKNOWN,
            "1st try": lambda r: percent(r.first_try_rate),
            "Off scope": lambda r: _lines(r.mean_out_of_scope_lines),
            "Time": lambda r: seconds(r.median_s),
            "Cost/pass": lambda r: dollars(r.cost_per_pass_usd),
        },
    )


def _lines(count: float | None) -> str:
    return UNKNOWN if count is None else f"{_decimal(count)} line{'' if count == 1 else 's'}"


def _details(rows: list[ContenderResult]) -> Section:
    k = max(row.k or 1 for row in rows)
    section = _by_contender(
        "In detail",
        rows,
        {
            "Similar tasks": lambda r: percent_range(r.ci_similar_tasks),
            "Held out": lambda r: _fraction(r.held_out),
            f"pass@{k}": lambda r: percent(r.pass_at_k if k > 1 else None),
            f"pass^{k}": lambda r: percent(r.pass_hat_k if k > 1 else None),
            "Corr.": lambda r: _decimal(r.mean_corrections),
            "Tools ok": lambda r: percent(r.tool_reliability),
            "90% within": lambda r: seconds(r.p90_s),
            "Spent": lambda r: dollars(r.total_cost_usd),
        },
    )
    for row in rows:
        if row.errors:
            causes = ", ".join(f"{count} {cause}" for cause, count in row.error_causes.items())
            section.lines.append(
                f"Errors of {row.label}: {causes}" + (f"; {row.retried} retried." if row.retried else ".")
            )
    return section


def _checks(rows: list[ContenderResult]) -> Section:
    names = dict.fromkeys(name for row in rows for name in row.checks)
    lines = [[name, *(_fraction(row.checks.get(name)) for row in rows)] for name in names]
    return Section("By check", ["Check", *(row.label for row in rows)], lines)


def _difference_cells(pair: Difference) -> list[str]:
    verdict = {
        "different": "A is better" if pair.winner == pair.a else "B is better",
        "cannot_tell": f"cannot tell: {about(pair.more_sessions or 0)} more",
        "depends_on_errors": "depends on errors",
        "no_shared_task": "no shared task",
    }[pair.verdict]
    gap = UNKNOWN if pair.ci is None else f"{points(pair.difference)} ({points_range(pair.ci)})"
    return [gap, verdict + (", 1st tries" if pair.basis == "first_try" and pair.ci else "")]


def _pairs(comparison: Comparison, full: bool) -> Section:
    pairs, lines = comparison.pairs, []
    if not full and len(pairs) > MOST_PAIRS_IN_BRIEF:
        pairs = [pair for pair in pairs if pair.a == comparison.contenders[0].label]
        lines.append(f"These are the pairs of the first contender. --full shows all {len(comparison.pairs):,}.")
    if any(pair.more_sessions for pair in pairs):
        lines.append('"More" counts the sessions that it would take to show the gap seen (10 points at least).')
    rows = [
        [pair.a, pair.b, *_difference_cells(pair), str(pair.shared_tasks), points_range(pair.ci_similar_tasks)]
        for pair in pairs
    ]
    title = "Pairs: A minus B on shared tasks, in points (95% for all pairs together)"
    return Section(title, ["A", "B", "These tasks", "Verdict", "Tasks", "Similar tasks"], rows, names=2, lines=lines)


def _effects(comparison: Comparison) -> Section:
    rows = [[each.of, each.a, each.b, *_difference_cells(each), listed(each.within)] for each in comparison.effects]
    headers = ["Effect of", "A", "B", "These tasks", "Verdict", "Held the same"]
    return Section("The agent apart from the model", headers, rows, names=3)


def _cell(cell: Rate | None) -> str:
    if cell is None or not cell.errors:
        return _fraction(cell)
    return f"{_fraction(cell)} +{cell.errors} err" if cell.pass_rate is not None else f"{cell.errors} err"


def _costed(cell: Cell | None) -> str:
    if cell is None or cell.errors == len(cell.sessions):
        return _cell(cell)
    return f"{seconds(cell.median_s)}, {dollars(cell.mean_cost_usd)}"


def _spread(task: TaskResult) -> float:
    rates = [cell.pass_rate for cell in task.cells.values() if cell.pass_rate is not None]
    return max(rates) - min(rates) if rates else 0


def _grids(comparison: Comparison, full: bool) -> list[Section]:
    labels = [row.label for row in comparison.contenders]
    by_task, held_out, unranked = (
        Section(title, ["Task", *labels]) for title in ("By task", "Held-out tasks", "Unranked tasks: time and cost")
    )
    tasks = comparison.tasks
    if not full and len(tasks) > MOST_TASKS_IN_BRIEF:
        tasks = sorted(tasks, key=_spread, reverse=True)[:MOST_TASKS_IN_BRIEF]
        by_task.lines.append(
            f"These {len(tasks)} tasks set contenders furthest apart. --full shows all {len(comparison.tasks):,}."
        )
    for task in tasks:
        section = unranked if not task.ranked else held_out if task.held_out else by_task
        section.rows.append([task.label, *((_cell if task.ranked else _costed)(task.cells.get(x)) for x in labels)])
    for flag, words in TASK_FLAGS.items():
        if flagged := [task.label for task in comparison.tasks if task.flag == flag]:
            by_task.lines.append(f"{words.capitalize()}: {listed(flagged)}.")
    tags = [[f"{tag.tag} ({tag.tasks})", *(_cell(tag.cells.get(x)) for x in labels)] for tag in comparison.tags]
    return [by_task, held_out, Section("By tag", ["Tag (tasks)", *labels], tags), unranked]


def _taste(taste: Taste) -> Section:
    section = Section(
        f"Blind votes ({taste.votes:,}): the chance of being preferred to an average contender",
        ["Contender", "Preferred (95%)", "Votes"],
        [
            [each.contender, f"{percent(each.preference)} ({percent_range(each.preference_ci)})", str(each.votes)]
            for each in taste.ranking
        ],
        lines=[each.sentence for each in taste.disagreements],
    )
    if taste.ranking[-1].group > 1:
        section.headers.append("Group")
        for row, each in zip(section.rows, taste.ranking, strict=True):
            row.append(str(each.group))
        section.lines.append("No vote connects these groups, so each is a ranking of its own.")
    if taste.upsets:
        upsets = listed([f"{upset.preferred[:8]} to {upset.passed[:8]}" for upset in taste.upsets])
        section.lines.append(
            f"A failed session was preferred to a passed one {counted(len(taste.upsets), 'time')}: {upsets}."
        )
    return section


def _change(change: Change) -> Section:
    rows = [
        [
            move.task + (" (held out)" if move.held_out else ""),
            word if move.clear else f"{word} (may be chance)",
            _fraction(move.before),
            _fraction(move.after),
            f"{move.before_session[:8]} {move.after_session[:8]}",
        ]
        for word, moves in (("broke", change.broke), ("fixed", change.fixed))
        for move in moves
    ]
    title = f"{change.candidate} against the baseline {change.baseline}"
    return Section(title, ["Task", "Change", "Before", "After", "Sessions to open"], rows, 2, change.sentences)


def _slowest(comparison: Comparison) -> list[str]:
    if not (slowest := comparison.slowest):
        return []
    return [
        f"Slowest task: {slowest.task}, {seconds(slowest.duration_s)} with {slowest.contender}. "
        "However many jobs run at once, a batch with it takes that long."
    ]
