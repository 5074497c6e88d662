"""A comparison as Markdown or CSV. Names come from users and agents, and stay text in both."""

import csv
import io
import re

from recorder.analysis.report import Section, sections
from recorder.analysis.result import Comparison, ContenderResult
from recorder.terminal.text import plain_text

_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$#@]|^[-+=](?=[-+= ]|$)")
_NUMBERED = re.compile(r"^(\d+)([.)] )")
_NESTED = {"ci", "ci_similar_tasks", "agent_versions", "error_causes", "checks", "held_out"}
_FIRST_COLUMNS = ("label", "agent", "model", "sessions")


def to_markdown(comparison: Comparison, *, full: bool = False) -> str:
    return "\n\n".join(block for section in sections(comparison, full=full) for block in _blocks(section)) + "\n"


def _blocks(section: Section) -> list[str]:
    blocks = [f"### {_escaped(section.title)}"] if section.title else []
    if section.rows:
        headers, *rows = ([_escaped(cell) for cell in row] for row in [section.headers, *section.rows])
        rule = ["---" if column < section.names else "--:" for column in range(len(headers))]
        blocks.append("\n".join(f"| {' | '.join(row)} |" for row in [headers, rule, *rows]))
    return blocks + [_escaped(line) for line in section.lines]


def _escaped(text: str) -> str:
    return _NUMBERED.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", " ".join(plain_text(text).split())))


def to_csv(comparison: Comparison) -> str:
    """A row for each contender. What is unknown is empty."""
    plain = [name for name in dict.fromkeys([*_FIRST_COLUMNS, *ContenderResult.model_fields]) if name not in _NESTED]
    intervals = ["ci_low", "ci_high", "ci_similar_tasks_low", "ci_similar_tasks_high"]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*plain, *intervals, "held_out_passed", "held_out_failed"])
    for row in comparison.contenders:
        held_out = row.held_out and (row.held_out.passed, row.held_out.failed)
        ends = [end for both in (row.ci, row.ci_similar_tasks, held_out) for end in both or (None, None)]
        writer.writerow([_inert(value) for value in [*(getattr(row, name) for name in plain), *ends]])
    return text.getvalue()


def _inert(value: object) -> object:
    """A spreadsheet runs a cell that starts like a formula. Some also start a new cell at a semicolon or a tab."""
    if isinstance(value, str):
        return re.sub(r"(^|;)(?=[ \"]*[-=+@])", r"\1'", " ".join(plain_text(value).split()))
    return round(value, 6) if isinstance(value, float) else value
