"""What a reader could otherwise take wrongly from a comparison's figures."""

from recorder.analysis.grouping import Entry, Field
from recorder.analysis.result import ContenderResult
from recorder.analysis.selection import listed
from recorder.model.figures import counted


def cautions(summaries: dict[Entry, ContenderResult], field: Field) -> list[str]:
    rows = list(summaries.values())
    notes = []
    if scripted := [row.label for row in rows if row.scripted]:
        who = "Every model here follows" if len(scripted) == len(rows) else f"For {listed(scripted)}, the model follows"
        notes.append(f"{who} a script, so the figures say nothing about a real one.")
    if fixed := [row.label for row in rows if not row.correctable]:
        notes.append(f"Compared on first tries, as they cannot take a correction: {listed(fixed)}.")
    configurations = {(row.agent, row.model, row.agent_config) for row in rows}
    if len(configurations) > len({names[:2] for names in configurations}):
        notes.append("A contender that ran in several configurations has a row for each, marked #fingerprint.")
    if len({task.task for task in field.tasks.values()}) < len(field.tasks):
        notes.append("Each version of a task counts as a task of its own, and pass rates span them.")
    notes += [
        f"{row.label} spans versions {listed(row.agent_versions)} of its agent."
        for row in rows
        if row.agent_versions[1:]
    ]
    if _unevenly_run(field):
        notes.append("Contenders ran different mixes of tasks, so judge by the pairs rather than by the pass rates.")
    if unscored := sum(row.unscored for row in rows):
        notes.append(f"In no pass rate, for want of a verdict: {counted(unscored, 'session')}.")
    for entry, row in summaries.items():
        results = [result for attempts in entry.attempts.values() for result in attempts.results]
        uncosted = sum(result.cost_usd is None and result.outcome != "error" for result in results)
        if uncosted and row.total_cost_usd is not None:
            notes.append(f"The costs of {row.label} leave out {counted(uncosted, 'session')} of unknown cost.")
    return notes


def _unevenly_run(field: Field) -> bool:
    """Whether more than a tenth of some contender's verdicts would have to move to give it another's mix of tasks."""
    mixes = []
    for entry in field.entries:
        counts = [entry.attempts[t].tallies["outcome"].attempts if t in entry.attempts else 0 for t in field.main]
        if total := sum(counts):
            mixes.append([count / total for count in counts])
    return any(sum(abs(x - y) for x, y in zip(mix, mixes[0], strict=True)) / 2 > 0.1 for mix in mixes[1:])
