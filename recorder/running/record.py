"""Record a command in the user's own folder, while they use it."""

import os
import shutil
import sqlite3
from collections.abc import Sequence
from contextlib import ExitStack, nullcontext
from datetime import UTC, datetime
from pathlib import Path

from recorder.agents.names import cli_started_by, own_arguments_start
from recorder.model.command import Command
from recorder.model.credentials import credential_values, mask
from recorder.model.errors import RecorderError
from recorder.model.scratch import scratch_folder
from recorder.model.session import Session, Setting
from recorder.running.following import Follower
from recorder.store import Store
from recorder.store.sessions import new_id, save_session
from recorder.terminal.passthrough import pass_through, terminal_size
from recorder.terminal.recording import TerminalRecording
from recorder.workspace.folders import snapshot_folder
from recorder.workspace.ignores import git_output
from recorder.workspace.snapshots import Snapshots
from recorder.workspace.watching import WorkspaceWatcher
lazy from recorder.agents.agent import Agent
lazy from recorder.agents.registry import find_agent
lazy from recorder.running.live import LiveLog
lazy from recorder.running.traffic import routing_of_command, traffic_of_command
lazy from recorder.sandbox.choosing import Sandboxes
lazy from recorder.scoring.scorer import Scorer


def record(
    store: Store, argv: Sequence[str], *, quiet: bool = False, keys: bool = False, tape: bool = False
) -> Session:
    """Run the command in the current folder, on this process's terminal. `keys` also keeps what is typed.

    Once the command has started, a failing store does not disturb it: the session's notes say what was lost.
    """
    agent = _agent_started_by(argv)
    program = _program(argv[0], agent)
    secrets = credential_values(os.environ, agent.credential_files() if agent else ())
    session, folder = _new_session(argv, agent, secrets), Path.cwd()
    if tape:
        routing = routing_of_command(argv, agent, folder)
    with store.keeping_blobs():
        snapshots = _first_snapshot(store, session, folder, secrets)
        recording = TerminalRecording(store, session.id, secrets)
        session.started_at = datetime.fromtimestamp(recording.started_at, UTC)
        save_session(store, session)
    watcher = snapshots and WorkspaceWatcher(snapshots, session.id, recording.started_at)

    with ExitStack() as resources:
        log = traffic = None
        words, env = [program, *argv[1:]], dict(os.environ)
        if agent:
            log = LiveLog(store, session, agent, folder, resources.enter_context(scratch_folder()))
            env |= log.env
        if tape:
            traffic, redirect = traffic_of_command(routing, resources)
            traffic.tape(store, session.id, recording.now, secrets)
            words[own_arguments_start(argv) : own_arguments_start(argv)] = redirect.args
            env |= redirect.env
        follower = Follower(store, session, log.read if log else dict, secrets)
        command = Command(words, env, folder)
        with recording, watcher or nullcontext():
            with follower.in_background():
                ended = pass_through(command, recording, quiet=quiet, keys=keys)
            session.duration_s = round(recording.now(), 3)
        session.status, session.exit_code, session.signal = "finished", ended.code, ended.signal
        session.notes += [*(watcher.notes() if watcher else []), *filter(None, [recording.problem])]
        session.notes += traffic.settle() if traffic else []
        try:
            if log:
                log.finish()
            follower.update()
            if agent:
                _triage(store, session)
        except (RecorderError, sqlite3.Error) as error:
            session.status = "interrupted"
            session.notes.append(f"The end of the session could not be stored. {error}")
    return session


def _triage(store: Store, session: Session) -> None:
    """There are no checks yet, but a session that ended on a refused key is already known to be an error."""
    with Sandboxes(store) as sandboxes:
        Scorer(store, sandboxes).score(session, None)


def _agent_started_by(argv: Sequence[str]) -> Agent | None:
    if (name := cli_started_by(argv)) is None:
        return None
    return find_agent(name)


def _program(word: str, agent: Agent | None) -> str:
    if shutil.which(word):
        return word
    if agent and word == agent.name:
        return str(agent.program())
    raise RecorderError(f"Cannot run {word}: no such program. Check its name, or install it.")


def _new_session(argv: Sequence[str], agent: Agent | None, secrets: Sequence[bytes]) -> Session:
    columns, rows = terminal_size()
    shown = [mask(os.fsencode(word), secrets).decode(errors="replace") for word in argv]
    return Session(
        id=new_id(),
        origin="record",
        status="running",
        agent=agent.name if agent else os.path.basename(shown[0]),
        started_at=datetime.now(UTC),
        setting=Setting(sandbox="host", command=shown, columns=columns, rows=rows),
    )


def _first_snapshot(store: Store, session: Session, folder: Path, secrets: Sequence[bytes]) -> Snapshots | None:
    if Path.home().resolve().is_relative_to(folder) or not str(folder).isprintable():
        session.notes.append(f"Files are not recorded in {str(folder)!r}. Run it in a project's folder to get diffs.")
        return None
    setting = session.setting
    setting.start_tree, setting.ignores, snapshots = snapshot_folder(store, folder, "work", secrets)
    setting.snapshots, setting.source, setting.workdir = True, str(folder), str(folder)
    setting.commit = (git_output(folder, "rev-parse", "HEAD") or "").strip() or None
    return snapshots
