"""A comparison for the terminal."""

import textwrap

from rich.cells import cell_len

from recorder.analysis.report import Section, sections
from recorder.analysis.result import Comparison
from recorder.cli.style import one_line, paint, table, width

PROSE_WIDTH = 100
LONGEST_NAME = 120


def comparison_text(comparison: Comparison, *, full: bool = False) -> str:
    return "\n\n".join(_section(section, comparison.headline) for section in sections(comparison, full=full))


def _section(section: Section, headline: str) -> str:
    parts = [paint(_wrapped(section.title), "cyan", bold=True)] if section.title else []
    if section.rows:
        parts.append(_tables(section))
    parts += [paint(_wrapped(line), bold=line == headline) for line in section.lines]
    return "\n".join(parts)


def _wrapped(text: str) -> str:
    return textwrap.fill(text, min(width(), PROSE_WIDTH), break_on_hyphens=False, break_long_words=False)


def _tables(section: Section) -> str:
    """One table, or where it is too wide for the terminal, several with the same leading columns."""
    lines = [[one_line(cell, LONGEST_NAME) for cell in line] for line in [section.headers, *section.rows]]
    widths = [max(map(cell_len, column)) + 2 for column in zip(*lines, strict=True)]
    names = list(range(section.names))
    parts: list[list[int]] = []
    for column in range(section.names, len(widths)):
        if not parts or sum(widths[each] for each in [*parts[-1], column]) - 2 > width():
            parts.append(names.copy())
        parts[-1].append(column)
    tables = []
    for part in parts:
        headers, *rows = ([line[column] for column in part] for line in lines)
        tables.append(table(headers, rows, right=headers[section.names :]))
    return "\n\n".join(tables)
