"""Who is better, how sure that is, and at what cost."""

from collections import Counter
from collections.abc import Sequence
from itertools import permutations

from recorder.analysis import baseline as baselines
from recorder.analysis import grid, pairs, selection, wording
from recorder.analysis.contenders import default_k, summarise
from recorder.analysis.grouping import Entry, Field, basis_for, group
from recorder.analysis.result import Change, Comparison, ContenderResult
from recorder.analysis.taste import taste
from recorder.model.errors import RecorderError, UsageError
from recorder.model.figures import counted
from recorder.store import Store
from recorder.store.ratings import list_ratings
from recorder.store.results import SessionResult, read_results
from recorder.store.sessions import resolve_id

MOST_CONTENDERS = 200


def compare(
    store: Store,
    tasks: Sequence[str] = (),
    *,
    contenders: Sequence[str] = (),
    batch: str | None = None,
    session_ids: Sequence[str] | None = None,
    baseline: str | None = None,
    k: int | None = None,
    include_forks: bool = False,
    all_versions: bool = False,
) -> Comparison:
    """Compare the sessions that meet all of the filters given.

    Sessions named by ID all count: forks, reruns and older versions of a task too. `baseline` is a batch, to set
    `batch` (else the last one) against, or a contender, to set the others against.
    """
    if k is not None and k < 1:
        raise UsageError(f"k counts attempts, so it cannot be {k}. Give 1 or more.")
    notes: list[str] = []
    named = session_ids is not None
    results = read_results(store, None if session_ids is None else [resolve_id(store, each) for each in session_ids])
    results = selection.of_tasks(results, tasks) if tasks else results
    results, earlier = _of_batches(results, batch, baseline)
    if contenders and baseline and not earlier:
        contenders = [*contenders, baseline.split(" ")[0]]  # a label's qualifiers follow a space
    results = selection.of_contenders(results, contenders) if contenders else results
    results = selection.comparable(results, notes, include_forks=include_forks or named)
    results = results if all_versions or named else selection.newest_versions(results, notes)
    field = _field(results, by_batch=earlier is not None)

    k = k or default_k(field)
    summaries = {entry: summarise(entry, field, k) for entry in field.entries}
    by_first_tries = basis_for(field.entries) == "first_try"
    entries = sorted(summaries, key=lambda entry: _order(summaries[entry], by_first_tries))
    differences = pairs.all_pairs(entries, field)
    wins = Counter(pair.winner for pair in differences if pair.winner)
    rows = [summaries[entry] for entry in entries]
    rivals = sum(row.pass_rate is not None for row in rows) - 1
    winner = next((label for label, count in wins.items() if count == rivals), None)
    changes = _changes(field, baseline, earlier, notes) if baseline is not None and entries else []
    return Comparison(
        headline=wording.changes_headline(changes) or wording.headline(rows, differences, winner),
        winner=winner,
        contenders=rows,
        pairs=differences,
        effects=pairs.effects(field),
        tasks=grid.task_results(entries, field),
        tags=grid.tag_results(entries, field),
        slowest=grid.slowest_task(field),
        taste=taste(list_ratings(store), field, differences),
        changes=changes,
        notes=notes + _cautions(summaries, field),
    )


def held_out_overfitting(store: Store, tasks: Sequence[str] = (), *, batch: str | None = None) -> list[Change]:
    """Among contenders with the same model, each lead that does not carry over to the held-out tasks."""
    results = read_results(store)
    results, _ = _of_batches(selection.of_tasks(results, tasks) if tasks else results, batch, None)
    results = selection.newest_versions(selection.comparable(results, [], include_forks=False), [])
    field = group(results, by_batch=False)
    if not field.held_out:
        return []
    rivals = [(a, b) for a, b in permutations(field.entries, 2) if pairs.model_name(a) == pairs.model_name(b)]
    return [change for rival in rivals for change in baselines.changes([rival], field) if change.overfitting]


def _field(results: list[SessionResult], *, by_batch: bool) -> Field:
    field = group(results, by_batch=by_batch)
    if len(field.entries) > MOST_CONTENDERS:
        raise RecorderError(
            f"These sessions have {len(field.entries):,} contenders, and the most that can be compared is "
            f"{MOST_CONTENDERS}. Narrow them down with a task, --agent or --batch."
        )
    return field


def _of_batches(
    results: list[SessionResult], batch: str | None, baseline: str | None
) -> tuple[list[SessionResult], str | None]:
    """The sessions to compare, and the baseline's batch if it names one."""
    # An agent may be called `cafe` or `previous`, as a batch can.
    is_agent = baseline is not None and any(result.agent == baseline for result in results)
    earlier = None if baseline is None or is_agent else selection.find_batch(results, baseline)
    if batch is None and earlier is None:
        return results, None
    later = selection.find_batch(results, "last" if batch is None else batch)
    if later is None:
        raise RecorderError(
            f"No batch's ID starts with {batch!r}. Give `last`, or see `batch` in: recorder list --json"
        )
    if later == earlier:
        raise RecorderError("That would set a batch against itself. Give an earlier one, as in: --baseline previous")
    return [result for result in results if result.batch and result.batch in (earlier, later)], earlier


def _changes(field: Field, baseline: str, batch: str | None, notes: list[str]) -> list[Change]:
    if batch:
        before = [entry for entry in field.entries if entry.identity.batch == batch]
    else:
        before = baselines.named_entries(field, baseline)
    after = [entry for entry in field.entries if entry not in before]
    if not before or not after:
        notes.append("Nothing can be set against the baseline. Run another contender or batch on its tasks.")
        return []
    return baselines.changes(baselines.pair_off(before, after, notes), field)


def _order(row: ContenderResult, by_first_tries: bool) -> tuple[bool, float, float, float, str]:
    first_try = row.first_try_rate or 0
    rate = first_try if by_first_tries else row.pass_rate or 0
    return row.pass_rate is None, -rate, -first_try, row.scope_creep_rate or 0, row.label


def _cautions(summaries: dict[Entry, ContenderResult], field: Field) -> list[str]:
    """What a reader could otherwise take wrongly from the figures."""
    rows = list(summaries.values())
    notes = []
    if scripted := [row.label for row in rows if row.scripted]:
        who = (
            "Every model here follows"
            if len(scripted) == len(rows)
            else f"For {selection.listed(scripted)}, the model follows"
        )
        notes.append(f"{who} a script, so the figures say nothing about a real one.")
    if fixed := [row.label for row in rows if not row.correctable]:
        notes.append(f"Compared on first tries, as they cannot take a correction: {selection.listed(fixed)}.")
    configurations = {(row.agent, row.model, row.agent_config) for row in rows}
    if len(configurations) > len({names[:2] for names in configurations}):
        notes.append("A contender that ran in several configurations has a row for each, marked #fingerprint.")
    if len({task.task for task in field.tasks.values()}) < len(field.tasks):
        notes.append("Each version of a task counts as a task of its own, and pass rates span them.")
    notes += [
        f"{row.label} spans versions {selection.listed(row.agent_versions)} of its agent."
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
