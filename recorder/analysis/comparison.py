"""Who is better, how sure that is, and at what cost."""

from collections import Counter
from collections.abc import Sequence

from recorder.analysis import baseline as baselines
from recorder.analysis import grid, pairs, selection, wording
from recorder.analysis.cautions import cautions
from recorder.analysis.contenders import default_k, summarise
from recorder.analysis.grouping import Field, basis_for, group
from recorder.analysis.result import Change, Comparison, ContenderResult
from recorder.analysis.taste import taste
from recorder.model.errors import RecorderError, UsageError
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
        notes=notes + cautions(summaries, field),
    )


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
    later = selection.require_batch(results, "last" if batch is None else batch)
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
