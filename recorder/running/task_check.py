"""Prove that a task measures something: doing nothing fails, its solution passes, and both do so twice alike."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from pydantic import Field

from recorder.model.base import Model
from recorder.model.errors import RecorderError
from recorder.model.score import Score
from recorder.model.scratch import scratch_folder
from recorder.model.session import Contender, Session
from recorder.model.task import Task
from recorder.running.attempt import RunOptions
from recorder.running.batch import run_batch
from recorder.running.planning import plan_batch
from recorder.sandbox.choosing import sandbox_for_run
from recorder.store import Store
from recorder.store.sessions import load_session

BASELINES = {"nop": "doing nothing", "oracle": "the solution"}


class TaskReport(Model):
    task: str
    sound: bool = False
    ran: bool = False  # false if its starting files could not be prepared
    problems: list[str] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)  # worth a look, but no part of the outcome
    nop: dict[str, Score] = Field(default_factory=dict)
    oracle: dict[str, Score] = Field(default_factory=dict)


@contextmanager
def throwaway_store() -> Iterator[Store]:
    with scratch_folder() as scratch, Store(scratch / "check.db") as store:
        yield store


def check_task(task: Task, *, no_sandbox: bool = False, repeats: int = 2, store: Store | None = None) -> TaskReport:
    """The sessions go to `store`, or else to one that is thrown away."""
    sandbox_for_run(task, scripted=False, no_sandbox=no_sandbox)  # a missing sandbox is not the task's fault
    agents = ["nop", "oracle"] if _has_solution(task) else ["nop"]
    try:
        with nullcontext(store) if store else throwaway_store() as used:
            sessions = _run_baselines(used, task, agents, repeats, no_sandbox)
    except RecorderError as error:
        return TaskReport(task=task.name, problems=[str(error)])
    nop, oracle = ([session for session in sessions if session.agent == agent] for agent in BASELINES)
    report = TaskReport(task=task.name, ran=True, nop=nop[0].scores, oracle=oracle[0].scores if oracle else {})
    report.problems += _problems_of_nop(task, nop[0])
    if oracle:
        report.problems += _problems_of_oracle(oracle[0])
    else:
        report.problems.append("There is no solution, so nothing shows that it can be passed. Write solution/solve.sh.")
    report.problems += [*_differences(nop), *_differences(oracle)]
    if report.problems:
        report.problems += _windows_scripts(task)
    report.notes = [
        f"'{name}' is not required, and {_fault(score)}"
        for name, score in report.oracle.items()
        if not (score.required or score.passed)
    ]
    report.sound = not report.problems
    return report


def _has_solution(task: Task) -> bool:
    if task.environment and any(stage.solution for stage in task.environment.stages):
        return True
    return task.folder is not None and any(task.folder.glob("solution/solve*.sh"))


def _run_baselines(store: Store, task: Task, agents: list[str], repeats: int, no_sandbox: bool) -> list[Session]:
    uncorrected = task.model_copy(update={"max_corrections": 0})
    contenders = [Contender(agent=agent) for agent in agents]
    plan = plan_batch(store, [uncorrected], contenders, repeats, RunOptions(no_sandbox=no_sandbox))
    return [load_session(store, session.id) for session in run_batch(store, plan)]


def _problems_of_nop(task: Task, session: Session) -> Iterator[str]:
    if not any(check.required for check in task.checks):
        yield "There is no required check, so nothing can fail. Add one to task.toml."
    elif session.outcome == "passed":
        yield "Doing nothing passes. Add a check that fails on the starting files."
    elif session.outcome != "failed":
        yield f"Doing nothing does not fail, but ends in an error: {session.cause_reason}"


def _problems_of_oracle(session: Session) -> Iterator[str]:
    for step in session.steps:
        if step.kind == "tool" and not step.ok:
            last_line = (step.output or "").strip().rpartition("\n")[2] or "it printed nothing"
            yield f"The solution's script fails in turn {step.turn}: {last_line}"
    faults = [
        f"'{name}' {_fault(score)}" for name, score in session.scores.items() if score.required and not score.passed
    ]
    yield from faults
    if session.outcome not in ("passed", None) and not faults:
        yield f"The solution does not pass: {session.cause_reason}"


def _windows_scripts(task: Task) -> Iterator[str]:
    """A shell takes the carriage return for a part of each line's last word, and its errors do not say so."""
    for pattern in ("solution/*.sh", "tests/*.sh"):
        for script in sorted(task.folder.glob(pattern)) if task.folder else ():
            if script.is_file() and re.search(rb"\A\xef\xbb\xbf|\r\n", script.read_bytes()):
                yield f"{script} has CRLF line endings or a byte-order mark, which a shell misreads. Save it without."


def _fault(score: Score) -> str:
    return f"{'gives no verdict' if score.value is None else 'fails'} on the solution: {score.reason}"


def _differences(sessions: list[Session]) -> Iterator[str]:
    for name in sessions[0].scores if sessions else ():
        values = [session.scores.get(name, Score()).value for session in sessions]
        if len(set(values)) > 1:
            scored = " and then ".join("null" if value is None else f"{value:g}" for value in values)
            yield f"'{name}' is not repeatable: {BASELINES[sessions[0].agent]} scored {scored}."
