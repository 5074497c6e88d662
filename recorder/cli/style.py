"""Colour and tables for a terminal. Text from agents is cleaned of escape codes on its way in."""

import os
import shutil
import sys
from collections.abc import Iterable, Sequence

import typer
from rich.cells import cell_len, set_cell_size

from recorder.model.figures import dollars, seconds
from recorder.model.session import Session
from recorder.terminal.text import plain_text
lazy from recorder.workspace.diff import FileDiff

OUTCOME_COLOURS = {"passed": "green", "failed": "red", "error": "yellow"}


def paint(text: str, colour: str | None = None, *, bold: bool = False, dim: bool = False) -> str:
    text = plain_text(text)
    if (
        not (colour or bold or dim)
        or os.environ.get("NO_COLOR")
        or not (sys.stdout.isatty() or os.environ.get("FORCE_COLOR"))
    ):
        return text
    return typer.style(text, fg=colour, bold=bold or None, dim=dim or None)


def width() -> int:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else 200


def one_line(text: str, cells: int) -> str:
    line = " ".join(plain_text(text[: cells * 8]).split())
    return line if cell_len(line) <= cells else set_cell_size(line, cells - 1) + "…"


def table(headers: Sequence[str], rows: Iterable[Sequence[str]], right: Sequence[str] = ()) -> str:
    """Cells may be painted. `right` names the columns to align right. Nothing is cut, so that IDs can be copied."""
    lines = [[paint(header, bold=True) for header in headers], *rows]
    lengths = [[cell_len(plain_text(cell)) for cell in line] for line in lines]
    widths = [max(column) for column in zip(*lengths, strict=True)]
    return "\n".join(
        "  ".join(
            " " * (wide - length) + cell if header in right else cell + " " * (wide - length)
            for header, cell, length, wide in zip(headers, line, line_lengths, widths, strict=True)
        ).rstrip()
        for line, line_lengths in zip(lines, lengths, strict=True)
    )


def verdict(session: Session) -> str:
    if session.status == "running":
        return paint("running", "cyan")
    if session.outcome is None:
        return paint("unscored", dim=True)
    cause = f" ({session.cause})" if session.cause else ""
    return paint(session.outcome + cause, OUTCOME_COLOURS[session.outcome])


def session_table(sessions: Iterable[Session]) -> str:
    return table(
        ["ID", "Started", "Task", "Contender", "Outcome", "Corr.", "Lines", "Time", "Cost"],
        (
            [
                paint(session.short_id, "cyan"),
                session.started_at.astimezone().strftime("%Y-%m-%d %H:%M"),
                one_line(session.task or session.prompt or " ".join(session.setting.command), 32),
                one_line(str(session.contender), 48),
                verdict(session),
                str(session.corrections or ""),
                f"+{sum(f.added for f in session.files)} -{sum(f.removed for f in session.files)}",
                seconds(session.duration_s),
                dollars(session.usage.cost_usd),
            ]
            for session in sessions
        ),
        right=["Corr.", "Lines", "Time", "Cost"],
    )


def diff_lines(diff: FileDiff) -> Iterable[str]:
    """The body of a diff, without the name of its file."""
    if diff.before and diff.after and diff.before.mode != diff.after.mode:
        yield paint(f"mode {diff.before.mode:o} -> {diff.after.mode:o}", dim=True)
    if diff.binary:
        yield paint(
            "(not compared)" if diff.unread else f"(binary: {len(diff.old):,} -> {len(diff.new):,} bytes)", dim=True
        )
    for hunk in diff.hunks:
        yield paint(hunk.header, "cyan")
        for line in hunk.lines:
            yield paint(line.sign + line.text, {"+": "green", "-": "red"}.get(line.sign))
