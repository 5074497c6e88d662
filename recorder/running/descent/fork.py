"""Continue a session from one of its steps, with any contender."""

from recorder.agents.agent import Agent
from recorder.agents.registry import find_agent
from recorder.agents.routing.redirecting import Routing
from recorder.model.errors import RecorderError, UsageError
from recorder.model.session import Contender, Lineage, Session
from recorder.model.task import Task
from recorder.running.attempt import Attempt, Descent, Prompt, RunOptions
from recorder.running.descent.handover import CARRY_ON, as_text, ends_turn, exact_handover, files_seen
from recorder.running.descent.inheriting import inherited_task, load_parent, prompts_of
from recorder.running.planning import pair
from recorder.running.session import run_session
from recorder.running.workbench import Workbench
from recorder.store import Store
from recorder.store.trees import write_tree
from recorder.workspace.history import tree_at


def fork(
    store: Store,
    session_id: str,
    step: int,
    contender: str,
    *,
    prompt: str | None = None,
    timeout_s: float | None = None,
    max_cost_usd: float | None = None,
    tape: bool = False,
    no_sandbox: bool = False,
    trust: bool = False,
) -> Session:
    """The new session. `contender` is AGENT[:MODEL]; on the same agent, the model defaults to the parent's."""
    parent, wanted = load_parent(store, session_id, trust=trust), Contender.parse(contender)
    tree = tree_at(store, parent, step=step)
    if parent.setting.image and step:
        raise RecorderError(
            f"Session {parent.short_id} ran in a container, of which only the last state is stored. Fork it at --step 0."
        )
    if prompt is not None and not prompt.strip():
        raise UsageError("The prompt is empty. Say what the agent should do, or leave out --prompt.")
    agent = find_agent(wanted.agent)
    model = wanted.model or (parent.model if agent.name == parent.agent else None)
    with store.keeping_blobs(), Workbench(store, no_sandbox=no_sandbox) as bench:
        prepared = inherited_task(store, parent, write_tree(store, tree))
        told, prompts = _going_on(store, parent, prepared.task, step, prompt)
        options = RunOptions(no_sandbox=no_sandbox, tape=tape, timeout_s=timeout_s, max_cost_usd=max_cost_usd)
        left = prepared.task.model_copy(update={"prompts": [each.text for each in prompts]})
        pairing = pair(0, left, agent, model, options, here=True)
        model, lineage = pairing.contender.model, Lineage(parent=parent.id, step=step, conversation="exact")
        handover = None
        if told and (cli := _same_cli(parent, agent, model, prepared.task, scripted=pairing.script is not None)):
            reread = files_seen(parent, told, tree) if cli == "claude" else []
            handover = exact_handover(store, parent, told, new_prompt=prompts[0].text != CARRY_ON, reread=reread)
        if told and not handover:
            lineage.conversation = "text"
            prompts[0] = prompts[0]._replace(text=f"{as_text(store, parent, told)}\n\n{prompts[0].text}")
        options.tape = tape or handover is not None
        descent = Descent("fork", parent, lineage, prompts, handover)
        return run_session(bench, Attempt(prepared, agent, model, pairing.script, options, descent=descent))


def _going_on(store: Store, parent: Session, task: Task, step: int, prompt: str | None) -> tuple[int, list[Prompt]]:
    """How many steps the agent is told of, and the prompts to send. A task's later prompts follow; a person's do not."""
    sent = {turn: each._replace(edits=None) for turn, each in prompts_of(store, parent).items()}
    last = parent.steps[step - 1] if step else None
    turn, told = last.turn if last else 1, step
    current = sent.get(turn, Prompt(turn, ""))
    if last is None or (last.kind == "prompt" and not last.subagent):
        told, first = max(step - 1, 0), current
    elif prompt is not None or not ends_turn(parent, step):
        first = Prompt(current.task_turn, CARRY_ON)
    elif turn + 1 in sent:
        first = sent[turn + 1]
    else:
        first = Prompt(current.task_turn + 1, "".join(task.prompts[current.task_turn : current.task_turn + 1]))
    if prompt is not None:
        first = Prompt(first.task_turn, prompt)
    if not first.text:
        raise UsageError(f"Session {parent.short_id} has no prompt left after step {step}. Give one with --prompt.")
    later = [Prompt(n, text) for n, text in enumerate(task.prompts, 1) if n > first.task_turn]
    return told, [first, *later]


def _same_cli(parent: Session, agent: Agent, model: str | None, task: Task, *, scripted: bool) -> str | None:
    """Its name, if it is the parent's and its requests can be put through our server."""
    routing = Routing(agent, model, task.start.folder)
    if routing.cli is None or routing.cli not in (parent.agent, parent.setting.log_format):
        return None
    try:
        return routing.cli if scripted or routing.upstreams() else None
    except RecorderError:
        return None
