"""A session laid out for reading, like a code review."""

import textwrap
from collections.abc import Iterable, Iterator
from itertools import islice

from recorder.cli.style import diff_lines, one_line, paint, table, verdict, width
from recorder.model.figures import counted, dollars, number, seconds
from recorder.model.score import Score
from recorder.model.session import Session
from recorder.model.transcript import FileSummary, Step
from recorder.store import Store
from recorder.store.changes import read_changes
from recorder.terminal.text import plain_text
from recorder.workspace.diff import FileDiff, described_diff, file_diff
from recorder.workspace.session_diff import work_by_step
lazy from recorder.traffic.summary import TapeSummary

MARGIN = " " * 16
_ATTRIBUTIONS = {
    "shared": "parallel or background work may be mixed in",
    "described": "as the call describes it",
    "person": "your own edit",
}


class Review:
    def __init__(self, store: Store, session: Session, tape: TapeSummary | None, *, full: bool = False) -> None:
        self._tape = tape
        self._store, self._session, self._full = store, session, full
        self._changes = work_by_step(read_changes(store, session.id))
        self._width = max(width() - len(MARGIN), 30)

    def lines(self) -> Iterator[str]:
        session = self._session
        yield from self._heading()
        for step in session.steps:
            yield from self._step(step)
        if session.files:
            yield from ["", paint("Files", bold=True)]
            yield from self._shortened((f"  {_file_line(file)}" for file in session.files), 50, "  ")
        if session.scores:
            yield from ["", paint("Scores", bold=True)]
            for name, score in session.scores.items():
                yield from self._score(name, score)
        if self._tape:
            yield from self._traffic(self._tape)
        if session.notes:
            yield from ["", paint("Notes", bold=True), *(paint(f"  {note}", "yellow") for note in session.notes)]
        if session.cause_reason:
            at = f" (step {session.cause_step})" if session.cause_step else ""
            yield from ["", f"{verdict(session)}{at}: {paint(session.cause_reason)}"]

    def _heading(self) -> Iterator[str]:
        session, usage, measures = self._session, self._session.usage, self._session.measures
        yield f"{paint(session.task or session.origin, bold=True)}  {verdict(session)}  {paint(session.id, 'cyan')}"
        ending = (
            f"signal {session.signal}" if session.signal else session.exit_code and f"exit code {session.exit_code}"
        )
        yield from _facts(
            " ".join(filter(None, [session.agent, session.agent_version])),
            session.model and session.model + " (a script, not a model)" * session.scripted,
            session.started_at.astimezone().strftime("%Y-%m-%d %H:%M"),
            ending,
            session.corrections and counted(session.corrections, "correction"),
        )
        yield from _facts(
            seconds(session.duration_s),
            measures.model_s is not None and f"model {seconds(measures.model_s)}, tools {seconds(measures.tool_s)}",
            measures.first_action_s is not None and f"first action after {seconds(measures.first_action_s)}",
            measures.lines_undone and f"{counted(measures.lines_undone, 'line')} undone",
        )
        if usage.input is not None or usage.cost_usd is not None:
            tokens = {"in": usage.input, "cached": usage.cache_read, "written to cache": usage.cache_write or None}
            tokens |= {"out": usage.output, "reasoning": usage.reasoning}
            counts = ", ".join(f"{number(count)} {kind}" for kind, count in tokens.items() if count is not None)
            yield from _facts(dollars(usage.cost_usd), counts and f"tokens: {counts}")
        if session.lineage:
            yield paint(session.lineage.describe(), "yellow" if session.lineage.diverged_at else None)
        if measures.tool_calls:
            troubles = {
                "failed": measures.failed_calls,
                "malformed": measures.malformed_calls,
                "to no real tool": measures.unknown_tool_calls,
                "repeated": measures.repeated_calls,
                "recovered from": measures.recovered_calls,
            }
            yield from _facts(
                counted(measures.tool_calls, "tool call"), *(n and f"{n} {what}" for what, n in troubles.items())
            )

    def _traffic(self, tape: TapeSummary) -> Iterator[str]:
        yield from ["", paint("Tape", bold=True)]
        yield from (f"  {line}" for facts in (tape.facts(), tape.prompt_facts()) if facts for line in _facts(*facts))
        headers = ["Request", "At", "Conversation", "Status", "First token", "Took", "Context", "Cached", "Output"]
        rows = (
            [
                str(each.n),
                seconds(each.started_s),
                str(each.asked and each.asked.conversation),
                paint(each.result, "red" if each.failed else None),
                *map(seconds, (each.first_token_s, each.duration_s)),
                *map(number, (each.context, each.cached, each.output)),
            ]
            for each in tape.requests
        )
        yield from self._shortened((f"  {line}" for line in table(headers, rows, headers).splitlines()), 21, "  ")
        yield paint(f"  See what was sent with: recorder show {self._session.short_id} --request N", dim=True)

    def _step(self, step: Step) -> Iterator[str]:
        at = "" if step.started_s is None else seconds(max(step.started_s, 0))
        gutter = paint(f"{step.n:>4} {at:>10} ", dim=True)
        title = "↳ " * bool(step.subagent)
        if step.kind == "prompt" and not step.subagent:
            turn = next((turn for turn in self._session.turns if turn.n == step.turn), None)
            yield ""
            yield gutter + paint("Correction" if turn and turn.correction else "Prompt", "magenta", bold=True)
            yield from self._text(step.text, 40)
            yield ""
        elif step.kind == "tool":
            took = "" if step.duration_s is None else f"  {seconds(step.duration_s)}"
            fault = f"exit code {step.exit_code}" if step.exit_code else step.fault or "failed" * (step.ok is False)
            summary = plain_text(step.text) if self._full else one_line(step.text, self._width - 20)
            yield f"{gutter}{title}{paint(step.tool or 'tool', 'blue', bold=True)} {summary}{paint(took, dim=True)}  {paint(fault, 'red')}".rstrip()
            if self._full or step.ok is False or step.tool_kind in ("shell", "other"):
                yield from self._text(step.output or "", 6, dim=True)
        else:
            colour, dim = ("red" if step.kind == "error" else None), step.kind == "reasoning"
            first, *rest = list(self._text(title + step.text, 4 if dim else 30, colour, dim=dim)) or [MARGIN]
            yield from [gutter + first.removeprefix(MARGIN), *rest]
        yield from self._shortened(self._diffs(step), 80, MARGIN)

    def _diffs(self, step: Step) -> Iterator[str]:
        diffs: Iterable[FileDiff] = (file_diff(self._store, change) for change in self._changes.get(step.n, []))
        if step.attribution == "described":
            diffs = map(described_diff, step.edits)
        remark = f"  ({_ATTRIBUTIONS[step.attribution]})" if step.attribution in _ATTRIBUTIONS else ""
        for diff in diffs:
            yield f"{MARGIN}{_file_line(diff.summary)}{paint(remark, 'yellow')}"
            yield from (MARGIN + line for line in diff_lines(diff))

    def _score(self, name: str, score: Score) -> Iterator[str]:
        mark, colour = ("?", "yellow") if score.value is None else ("✓", "green") if score.passed else ("✗", "red")
        remarks = [
            f"{score.value:.2f}" if score.value and not score.passed else "",
            "" if score.required else "reported, not required",
            f"model-labelled by {score.labelled_by}" if score.labelled_by else "",
            "over redacted files" if score.over_redacted else "",
        ]
        yield f"  {paint(mark, colour)} {paint(name, bold=True)}  {paint('; '.join(filter(None, remarks)), dim=True)}".rstrip()
        yield from self._text(score.reason, 3 if score.passed else 15, dim=score.passed, margin="      ")

    def _text(
        self, text: str, limit: int, colour: str | None = None, *, dim: bool = False, margin: str = MARGIN
    ) -> Iterator[str]:
        lines = (
            margin + paint(part, colour, dim=dim)
            for line in plain_text(text if self._full else text[: 400 * limit]).strip("\n").splitlines()
            for part in (textwrap.wrap(line, self._width) or [""] if len(line) > self._width else [line])
        )
        return self._shortened(lines, limit, margin)

    def _shortened(self, lines: Iterator[str], limit: int, margin: str) -> Iterator[str]:
        yield from islice(lines, None if self._full else limit)
        if next(lines, None) is not None:
            yield margin + paint("… more with --full", dim=True)


def _facts(*facts: object) -> Iterator[str]:
    yield paint("  ·  ".join(str(fact) for fact in facts if fact), dim=True)


def _file_line(file: FileSummary) -> str:
    counts = "binary" if file.binary else f"{paint(f'+{file.added}', 'green')} {paint(f'-{file.removed}', 'red')}"
    return f"{paint(one_line(file.path, 200), bold=True)}  {counts}" + f"  {file.status}" * (file.status != "modified")
