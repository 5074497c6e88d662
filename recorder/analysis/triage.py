"""Sort what went wrong into obvious faults, real differences and overfitting."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from recorder.analysis import selection
from recorder.analysis.triage_gaming import suspicions
from recorder.analysis.triage_overfitting import overfitting
from recorder.analysis.triage_result import Example, Fault, RealDifference, Suspicion, Triage
from recorder.model.session import Session
from recorder.scoring.outcome import step_behind
from recorder.store import Store
from recorder.store.results import read_results
from recorder.store.sessions import list_sessions
from recorder.store.steps import read_outline

NEXT_STEPS = {
    "auth": "Log in to the agent, or give it its key, then: recorder run --resume",
    "launch": "Start the agent by hand with that model, and see what it says.",
    "rate_limit": "Run fewer at once with -j, or wait, then: recorder run --resume",
    "provider": "Check the model's name and the provider's status, then: recorder run --resume",
    "check_error": "Correct the check, then: recorder rescore",
    "agent_crash": "See how it ended with `recorder replay`, and try another version of the agent.",
    "environment": "Install what the tool lacks, and run again: these sessions worked with a handicap.",
    "interrupted": "Finish the batch with: recorder run --resume",
}


def triage(store: Store, tasks: Sequence[str] = (), *, batch: str | None = None) -> Triage:
    """Of all sessions, or those of some tasks or of one batch (`last` is the newest)."""
    sessions = _chosen(store, tasks, batch)
    faults: dict[tuple[str, str], list[Example]] = defaultdict(list)
    shortfalls: dict[tuple[str | None, str, str, bool], list[Example]] = defaultdict(list)
    judged: dict[str | None, Counter[str]] = defaultdict(Counter)
    managed: dict[tuple[str | None, str], set[str]] = defaultdict(set)
    gamed: list[Suspicion] = []
    for session in sessions:
        session.steps = read_outline(store, session.id)
        for cause, subject, example in _faults(session):
            faults[cause, subject].append(example)
        if session.outcome in selection.VERDICTS and session.cause != "agent_crash":
            judged[session.task][str(session.contender)] += 1
            for what, required, example in _shortfalls(session):
                shortfalls[session.task, what, str(session.contender), required].append(example)
            for what in _successes(session):
                managed[session.task, what].add(str(session.contender))
            gamed += suspicions(store, session)
        session.steps = session.steps[:1]  # the rest would fill the memory

    affected = {key[:3] for key in shortfalls}
    differences = [
        RealDifference(
            task=task,
            what=what,
            contender=contender,
            required=required,
            sessions=[example.session for example in examples],
            out_of=judged[task][contender],
            spared=sorted(other for other in managed[task, what] if task and (task, what, other) not in affected),
            example=examples[0],
        )
        for (task, what, contender, required), examples in shortfalls.items()
    ]
    outcomes = Counter(session.outcome for session in sessions)
    return Triage(
        sessions=len(sessions),
        passed=outcomes["passed"],
        failed=outcomes["failed"],
        errors=outcomes["error"],
        faults=[
            Fault(
                cause=cause,
                subject=subject,
                sessions=[example.session for example in examples],
                example=examples[0],
                next_step=NEXT_STEPS[cause],
            )
            for (cause, subject), examples in sorted(faults.items(), key=lambda item: -len(item[1]))
        ],
        differences=sorted(differences, key=lambda d: (not d.required, d.task or "", d.what, -len(d.sessions))),
        overfitting=overfitting(store, sessions),
        gamed=sorted(gamed, key=lambda suspicion: suspicion.outcome != "passed"),
    )


def _chosen(store: Store, tasks: Sequence[str], batch: str | None) -> list[Session]:
    """Newest first."""
    results = read_results(store) if tasks or batch is not None else []
    found = None if batch is None else selection.require_batch(results, batch)
    wanted = {result.id for result in selection.of_tasks(results, tasks)} if tasks else None
    sessions = list_sessions(store, batch=found)
    return [s for s in sessions if s.status != "running" and (wanted is None or s.id in wanted)]


def _example(session: Session, step: int | None, reason: str | None) -> Example:
    return Example(session=session.id, step=step, reason=reason or "")


def _faults(session: Session) -> Iterator[tuple[str, str, Example]]:
    contender = str(session.contender)
    if session.cause in NEXT_STEPS and session.cause != "check_error":
        yield session.cause, contender, _example(session, session.cause_step, session.cause_reason)
    for name, score in session.scores.items():
        if score.value is None and (not score.skipped or (score.required and session.cause == "check_error")):
            yield (
                "check_error",
                f"{session.task}: {name}" if session.task else name,
                _example(session, None, score.reason),
            )
    if lacking := next((step for step in session.steps if step.fault == "environment"), None):
        yield "environment", contender, _example(session, lacking.n, f"{lacking.tool}: {(lacking.output or '')[:200]}")


def _successes(session: Session) -> list[str]:
    """The opposites of shortfalls."""
    passed = [name for name, score in session.scores.items() if score.passed]
    ended_well = ["timeout", "loop", "permission", "limit"] if session.cause in (None, "checks") else []
    return passed + ended_well + (["correction"] if session.first_try else [])


def _shortfalls(session: Session) -> Iterator[tuple[str, bool, Example]]:
    if session.cause not in (None, "checks"):  # its checks failed only because it never got to the end
        yield session.cause, True, _example(session, session.cause_step, session.cause_reason)
        return
    for name, score in session.scores.items():
        if score.value is not None and not score.passed:
            yield name, score.required, _example(session, step_behind(session, score), score.reason)
    if session.outcome == "passed" and (corrected := next((t for t in session.turns if t.correction), None)):
        step = next((step.n for step in session.steps if step.turn == corrected.n), None)
        yield "correction", False, _example(session, step, corrected.prompt)
