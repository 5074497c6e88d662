"""Run a session's CLI again on its tape: the model's replies are played back, and the tools really run."""

import os
from pathlib import Path

from recorder.agents.registry import agent_names, find_agent
from recorder.model.credentials import credential_values
from recorder.model.errors import RecorderError
from recorder.model.session import Lineage, Session
from recorder.running.attempt import Attempt, Descent, RunOptions
from recorder.running.descent.divergence import first_divergence
from recorder.running.descent.inheriting import inherited_task, load_parent, prompts_of
from recorder.running.session import run_session
from recorder.running.workbench import Workbench
from recorder.store import Store
from recorder.store.sessions import save_session
from recorder.store.tapes import Tape
from recorder.workspace.folders import snapshot_folder
from recorder.workspace.history import start_tree_of


def rerun(
    store: Store,
    session_id: str,
    *,
    workspace: Path | str | None = None,
    no_sandbox: bool = False,
    trust: bool = False,
) -> Session:
    """The new session, whose `lineage` says whether it matched. `workspace` takes the place of the starting files."""
    parent = load_parent(store, session_id, trust=trust)
    if not Tape(store, parent.id).main_conversation():
        remedy = (
            "Ask its author to share it with --with-tape."
            if parent.imported
            else "Make one with run --tape or record --tape."
        )
        raise RecorderError(f"Session {parent.short_id} has no tape of a conversation with a model. {remedy}")
    prompts = list(prompts_of(store, parent).values())
    if not prompts or parent.agent not in agent_names():
        raise RecorderError(
            f"recorder cannot start {parent.agent} as session {parent.short_id} did. "
            "Define it in recorder.toml, and tape it with recorder run."
        )
    agent, lineage = find_agent(parent.agent), Lineage(parent=parent.id)
    agent.program()
    with store.keeping_blobs(), Workbench(store, no_sandbox=no_sandbox, online=False) as bench:
        start_tree = start_tree_of(parent) if workspace is None else _tree_of(store, parent, Path(workspace))
        prepared = inherited_task(store, parent, start_tree)
        if workspace is not None:
            prepared.version = None
            prepared.notes.append(f"It started from the files in {workspace}, not from its parent's.")
        options = RunOptions(no_sandbox=no_sandbox, tape=True)
        descent = Descent("rerun", parent, lineage, prompts)
        session = run_session(bench, Attempt(prepared, agent, parent.model, None, options, descent=descent))
    divergence = first_divergence(store, parent, session)
    lineage.matched = divergence is None
    lineage.diverged_at, lineage.divergence = divergence or (None, None)
    session.lineage = lineage
    save_session(store, session)
    return session


def _tree_of(store: Store, parent: Session, folder: Path) -> str:
    if parent.setting.image:
        raise RecorderError(f"Session {parent.short_id} starts from a container's image. Leave out --workspace.")
    if not folder.is_dir():
        raise RecorderError(
            f"{folder} is not a folder. Make one with: recorder checkout {parent.short_id} DIR --step 0"
        )
    return snapshot_folder(store, folder.resolve(), "copy", credential_values(os.environ)).tree
