"""Record a command in the user's own folder, while they use it."""

import os
import shutil
import sqlite3
from collections.abc import Sequence
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

from recorder.model.command import Command
from recorder.model.credentials import credential_values, mask
from recorder.model.errors import RecorderError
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


def record(store: Store, argv: Sequence[str], *, quiet: bool = False, keys: bool = False) -> Session:
    """Run the command in the current folder, on this process's terminal. `keys` also keeps what is typed.

    Once the command has started, a failing store does not disturb it: the session's notes say what was lost.
    """
    if not shutil.which(argv[0]):
        raise RecorderError(f"Cannot run {argv[0]}: no such program. Check its name, or install it.")
    folder, secrets = Path.cwd(), credential_values(os.environ)
    columns, rows = terminal_size()
    shown = [mask(os.fsencode(word), secrets).decode(errors="replace") for word in argv]
    setting = Setting(sandbox="host", command=shown, columns=columns, rows=rows)
    session = Session(
        id=new_id(),
        origin="record",
        status="running",
        agent=os.path.basename(shown[0]),
        started_at=datetime.now(UTC),
        setting=setting,
    )
    with store.keeping_blobs():
        snapshots = _first_snapshot(store, session, folder, secrets)
        recording = TerminalRecording(store, session.id, secrets)
        session.started_at = datetime.fromtimestamp(recording.started_at, UTC)
        save_session(store, session)
    watcher = snapshots and WorkspaceWatcher(snapshots, session.id, recording.started_at)
    follower = Follower(store, session, dict, secrets)

    with ExitStack() as recorders:
        recorders.enter_context(recording)
        if watcher:
            recorders.enter_context(watcher)
        with follower.in_background():
            ended = pass_through(Command(argv, os.environ, folder), recording, quiet=quiet, keys=keys)
        session.duration_s = round(recording.now(), 3)
    session.status, session.exit_code, session.signal = "finished", ended.code, ended.signal
    session.notes += [*(watcher.notes() if watcher else []), *filter(None, [recording.problem])]
    try:
        follower.update()
    except (RecorderError, sqlite3.Error) as error:
        session.status = "interrupted"
        session.notes.append(f"The end of the session could not be stored. {error}")
    return session


def _first_snapshot(store: Store, session: Session, folder: Path, secrets: Sequence[bytes]) -> Snapshots | None:
    if Path.home().resolve().is_relative_to(folder) or not str(folder).isprintable():
        session.notes.append(f"Files are not recorded in {str(folder)!r}. Run it in a project's folder to get diffs.")
        return None
    setting = session.setting
    setting.start_tree, setting.ignores, snapshots = snapshot_folder(store, folder, "work", secrets)
    setting.snapshots, setting.source, setting.workdir = True, str(folder), str(folder)
    setting.commit = (git_output(folder, "rev-parse", "HEAD") or "").strip() or None
    return snapshots
