"""Take up a batch that was cut short, without paying for any session twice."""

from collections.abc import Sequence

from recorder.deriving import derive_session
from recorder.model.errors import RecorderError
from recorder.model.session import Contender, Session
from recorder.model.transcript import total_usage
from recorder.running.attempt import Attempt
from recorder.running.planning import Plan
from recorder.running.session import due_correction
from recorder.running.workbench import Workbench
from recorder.store import Store
from recorder.store.batches import saved_plans
from recorder.store.sessions import list_sessions, save_session
from recorder.tasks.stored import task_of


def unfinished_plan(store: Store, tasks: Sequence[str] = (), contenders: Sequence[Contender] = ()) -> Plan | None:
    """The latest batch with work left; if task names or contenders are given, the latest batch of just those."""
    matched = False
    for text in saved_plans(store):
        plan = Plan.model_validate_json(text)
        if _is_of(plan, tasks, contenders):
            matched = True
            done = {session.slot for session in list_sessions(store, batch=plan.batch) if _counts(session)}
            if len(done) < len(plan.pairings) * plan.repeats:
                return plan
            if tasks or contenders:
                break
    if not matched:
        raise RecorderError("This store has no such batch to resume. Start one without --resume.")
    return None


def _is_of(plan: Plan, tasks: Sequence[str], contenders: Sequence[Contender]) -> bool:
    planned = [pairing.contender for pairing in plan.pairings]
    same_tasks = not tasks or set(tasks) == {prepared.task.name for prepared in plan.tasks}
    return same_tasks and all(
        any(each.agent == other.agent and each.model in (None, other.model) for other in planned) for each in contenders
    )


def _counts(session: Session) -> bool:
    """A broken check is mended by rescoring; after any other error the agent has not had its try."""
    return session.status == "finished" and (session.outcome != "error" or session.cause == "check_error")


def settle_earlier_sessions(store: Store, plan: Plan) -> tuple[set[str | None], float | None]:
    """The slots that are done, and what the batch has cost so far."""
    earlier = list_sessions(store, batch=plan.batch)
    done = {session.slot for session in earlier if _counts(session)}
    if cut_short := [session for session in earlier if session.status == "interrupted"]:
        attempts = {attempt.slot: attempt for attempt, _ in plan.attempts()}
        with Workbench(store, no_sandbox=plan.options.no_sandbox) as bench:
            for session in cut_short:
                if session.slot not in done and _finish_scoring(bench, session, attempts[session.slot]):
                    done.add(session.slot)
    return done, total_usage(session.usage for session in earlier).cost_usd


def _finish_scoring(bench: Workbench, session: Session, attempt: Attempt) -> bool:
    """If the agent had done all its work and only our checks were cut short, they are all that is left to run."""
    last = session.turns[-1] if session.turns else None
    if not last or last.duration_s is None or last.stop == "interrupted":
        return False
    if last.task_turn < len(attempt.prepared.task.prompts):
        return False
    finished = derive_session(bench.store, session.model_copy(update={"status": "finished"}, deep=True))
    bench.scorer.score(finished, task_of(bench.store, session))
    if due_correction(finished, attempt) is None:
        return _counts(finished)
    save_session(bench.store, session)
    return False
