"""Decide what a batch will run and in what order. All that could stop it is found before anything is paid for."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean

from recorder.agents.agent import Agent
from recorder.agents.registry import find_agent
from recorder.model.base import Model
from recorder.model.errors import RecorderError, UsageError
from recorder.model.script import SCRIPTED, Script
from recorder.model.session import Contender
from recorder.model.task import Check, Start, Task
from recorder.running.attempt import Attempt, RunOptions
from recorder.running.preparing import PreparedTask, prepare_task
from recorder.sandbox.choosing import sandbox_for_run
from recorder.scoring.checks.judge import lacking_judge
from recorder.store import Store
from recorder.store.batches import Typical, typical_sessions
from recorder.store.blobs import blob_hash
from recorder.store.sessions import new_id
lazy from recorder.agents.routing.redirecting import Routing
lazy from recorder.running.container.guest import require_fit
lazy from recorder.traffic.scripts import load_script

MAX_SESSIONS = 100_000


class Pairing(Model):
    """One contender on one task."""

    task: int  # its place among the plan's tasks
    contender: Contender  # with the model resolved
    script: Script | None = None
    typical: Typical | None = None  # from this store's history


class Plan(Model):
    batch: str
    tasks: list[PreparedTask]
    pairings: list[Pairing]
    repeats: int
    options: RunOptions
    notes: list[str]

    def attempts(self) -> Iterator[tuple[Attempt, Typical | None]]:
        """Round by round, so that a provider's bad minute falls on every contender; slow tasks first in each."""
        agents = {name: find_agent(name) for name in {pairing.contender.agent for pairing in self.pairings}}
        by_task = [[pairing for pairing in self.pairings if pairing.task == n] for n in range(len(self.tasks))]
        by_task.sort(
            key=lambda pairings: -max(pairing.typical.duration_s if pairing.typical else 0 for pairing in pairings)
        )
        for repeat in range(self.repeats):
            for pairings in by_task:
                first = repeat % len(pairings)
                for pairing in pairings[first:] + pairings[:first]:
                    prepared, contender = self.tasks[pairing.task], pairing.contender
                    slot = f"{prepared.task.name} {contender} {repeat + 1}"
                    agent, script = agents[contender.agent], pairing.script
                    yield (
                        Attempt(prepared, agent, contender.model, script, self.options, self.batch, slot),
                        pairing.typical,
                    )


def prompt_task(prompt: str, workspace: Path | str = ".", checks: Sequence[str] = ()) -> Task:
    """A task with no file: the prompt, on a copy of a folder."""
    folder = Path(workspace).resolve()
    if not prompt.strip():
        raise UsageError("The prompt is empty. Say what the agent should do.")
    if not folder.is_dir():
        raise RecorderError(f"{workspace} is not a folder. Name the one to copy with --workspace.")
    if Path.home().resolve().is_relative_to(folder):
        raise RecorderError(f"{folder} holds your whole home folder. Name a project with --workspace.")
    prompt = os.fsencode(prompt).decode(errors="replace")
    names = ["check"] if len(checks) == 1 else [f"check-{n}" for n in range(1, len(checks) + 1)]
    return Task(
        name=f"{os.fsencode(folder.name).decode(errors='replace')}-{blob_hash(prompt.encode())[:6]}",
        prompts=[prompt],
        start=Start(folder=folder, in_place=True),
        checks=[Check(name=name, run=command) for name, command in zip(names, checks, strict=True)],
    )


def plan_batch(
    store: Store,
    tasks: Sequence[Task],
    contenders: Sequence[Contender],
    repeats: int = 1,
    options: RunOptions | None = None,
    *,
    here: bool = True,
    prepare: bool = True,
) -> Plan:
    """Without `here`, agents and sandboxes are the workers' affair. Without `prepare`, nothing is stored or set up."""
    options = options or RunOptions()
    if not (tasks and contenders):
        raise UsageError("A run needs a task and an agent, as in: recorder run project-card -a opencode")
    if len(tasks) * len(contenders) * repeats > MAX_SESSIONS:
        raise UsageError(f"A batch holds at most {MAX_SESSIONS:,} sessions. Split it.")
    agents = {contender.agent: find_agent(contender.agent) for contender in contenders}
    pairings = []
    for n, task in enumerate(tasks):
        history = typical_sessions(store, task.name)
        # Two spellings may turn out to be one contender.
        paired = (pair(n, task, agents[each.agent], each.model, options, here) for each in contenders)
        for pairing in {str(pairing.contender): pairing for pairing in paired}.values():
            pairing.typical = history.get((pairing.contender.agent, pairing.contender.model)) or _any_contender(history)
            pairings.append(pairing)
    prepared = [
        prepare_task(store, task, no_sandbox=options.no_sandbox) if prepare else PreparedTask(task=task)
        for task in tasks
    ]
    notes = [limitation for agent in agents.values() for limitation in agent.limitations()]
    notes += lacking_judge(tasks) if here else []
    return Plan(batch=new_id(), tasks=prepared, pairings=pairings, repeats=repeats, options=options, notes=notes)


def pair(n: int, task: Task, agent: Agent, model: str | None, options: RunOptions, here: bool) -> Pairing:
    script = None
    if model and model.startswith(SCRIPTED):
        if task.folder is None:
            raise UsageError(f"{model} would play a script from a task's folder. Name a task, or another model.")
        script = load_script(task.folder, model)
    if len(task.prompts) > 1 and not agent.follow_ups:
        raise RecorderError(
            f"{agent.name} cannot continue a conversation, and {task.name} has several turns. Leave one out."
        )
    if task.environment:
        require_fit(agent, task, served_by_us=script is not None or options.tape, here=here)
    elif agent.needs_solution and not (task.folder and (task.folder / "solution").is_dir()):
        raise RecorderError(f"{task.name} has no solution for {agent.name} to run. Write solution/solve.sh.")
    if here:
        agent.program()
        sandbox_for_run(task, scripted=script is not None, no_sandbox=options.no_sandbox)
    if script is None and (here or model is None):
        model = agent.resolve_model(model, task.start.folder)
    if options.tape and here and script is None and (routing := Routing(agent, model, task.start.folder)).asks_a_model:
        routing.upstreams()
    return Pairing(task=n, contender=Contender(agent=agent.name, model=model), script=script)


def _any_contender(history: dict[tuple[str, str | None], Typical]) -> Typical | None:
    """Other contenders say which tasks are slow, but not what this one will cost."""
    return Typical(fmean(typical.duration_s for typical in history.values()), None) if history else None
