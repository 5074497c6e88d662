"""Import whatever files and folders hold."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from recorder.agents.registry import built_in_clis
from recorder.importing import conversations, harbor
from recorder.importing.asciicast import import_asciicast
from recorder.importing.common import NoSteps
from recorder.importing.conversations import NativeConversation
from recorder.importing.native import LogImporter
from recorder.importing.parallel import add_new_in_parallel
from recorder.importing.recognising import (
    AIDER_HISTORY,
    ASCIICAST,
    OPENCODE_DATABASE,
    LogFile,
    recognise,
    why_unrecognised,
)
from recorder.model.credentials import credential_values
from recorder.model.errors import RecorderError, UsageError
from recorder.model.session import Session
from recorder.sharing.bundle_archive import is_bundle
from recorder.sharing.bundle_import import import_bundle
from recorder.store import Store

_NOT_WALKED = {".git", "node_modules", ".venv", "__pycache__"}
_LOOKS_LIKE_A_LOG = {".json", ".jsonl", ".ndjson", ".cast", ".db"}
# What the CLIs keep among their sessions.
_BESIDE_LOGS = re.compile(
    r"(?:\.meta\.json|\.compaction\.json|-wal|-shm|/tool-(?:results|outputs)/.*|/(?:sessions-index|logs|task_metadata"
    r"|api_conversation_history|context_history|settings)\.json|/(?:history|session_index)\.jsonl)$"
)


@dataclass
class ImportResult:
    sessions: list[Session] = field(default_factory=list)  # those added or brought up to date, without their steps
    known: int = 0  # how many the store had already
    refused: list[str] = field(default_factory=list)  # a line for each file that could not be imported
    passed_over: list[Path] = field(default_factory=list)  # within folders: other kinds of file, and logs with no steps


def import_paths(
    store: Store,
    paths: Iterable[Path | str] = (),
    *,
    agent: str | None = None,
    progress: Callable[[Session], None] | None = None,
) -> ImportResult:
    """Import files, folders and, with `agent`, that CLI's own history. A bad file does not stop the others."""
    named = [Path(path).expanduser() for path in paths]
    run = _Import(store, set(named), progress)
    for path in named + (_history_of(agent) if agent else []):
        run.look_at(path)
    run.add_files()
    if not (run.result.sessions or run.result.known or run.result.refused):
        where = ", ".join(map(str, named)) or f"the history of {agent}"
        run.result.refused.append(f"There is no session in {where}. Give a folder that holds an agent's logs.")
    return run.result


def _history_of(agent: str) -> list[Path]:
    clis = {cli.name: cli for cli in built_in_clis()}
    if agent not in clis:
        raise UsageError(
            f"The history of {agent!r} cannot be found by name. Give its path, or one of: {', '.join(clis)}."
        )
    places = clis[agent].past_sessions()
    paths = {path.resolve() for folder, globs in places.items() for glob in globs for path in folder.glob(glob)}
    if not paths:
        where = " or ".join(map(str, places))
        raise RecorderError(f"There is no history of {agent} under {where}. Give the path of its session files.")
    return sorted(paths)


def _known_credentials() -> list[bytes]:
    return credential_values(os.environ, [file for cli in built_in_clis() for file in cli.credential_files()])


def _is_walked(path: Path) -> bool:
    linked_folder = path.is_symlink() and path.is_dir()
    return not (path.name in _NOT_WALKED or linked_folder or _BESIDE_LOGS.search(f"/{path.parent.name}/{path.name}"))


class _Import:
    def __init__(self, store: Store, named: set[Path], progress: Callable[[Session], None] | None) -> None:
        self.store, self.named, self.progress = store, named, progress
        self.logs = LogImporter(store, _known_credentials())
        self.files: list[LogFile] = []
        self.result = ImportResult()

    def look_at(self, path: Path) -> None:
        with self._refusing(path):
            if path.is_dir():
                self._look_in_folder(path)
            elif path.is_file():
                self._look_at_file(path)
            elif path in self.named:
                cause = "is not a regular file. Save it to one" if path.exists() else "does not exist. Check the path"
                raise RecorderError(f"{path} {cause}.")

    def _look_in_folder(self, folder: Path) -> None:
        if conversations.is_opencode_storage(folder):
            self._add_all(folder, conversations.from_opencode_storage(folder))
        elif harbor.is_job(folder):
            for trial in sorted(filter(Path.is_dir, folder.iterdir())):
                if (trial / harbor.RESULT).exists():
                    self.look_at(trial)
                else:
                    self.result.passed_over.append(trial)
        elif harbor.is_trial(folder):
            self._take(harbor.import_trial(self.store, folder, self.logs.secrets))
        else:
            for path in sorted(folder.iterdir()):
                if _is_walked(path):
                    self.look_at(path)

    def _look_at_file(self, path: Path) -> None:
        if path.resolve() in self.store.files:  # closing a second handle on one would drop SQLite's locks
            if path in self.named:
                raise RecorderError(f"{path} is a file of the store itself. Leave it out, or name another with --db.")
            return
        if is_bundle(path):
            sessions: list[Session | None] = list(import_bundle(self.store, path))
            for session in sessions or [None]:
                self._take(session)
            return
        file = recognise(path)
        if file is None:
            self._not_a_session(path)
        elif file.log_format == ASCIICAST:
            self._take(import_asciicast(self.store, path, self.logs.secrets))
        elif file.log_format == AIDER_HISTORY:
            self._add_all(path, conversations.from_aider_history(path))
        elif file.log_format == OPENCODE_DATABASE:
            self._add_all(path, conversations.from_opencode_database(path))
        else:
            self.files.append(file)

    def _not_a_session(self, path: Path) -> None:
        if path in self.named or (path.suffix in _LOOKS_LIKE_A_LOG and path.stat().st_size):
            raise RecorderError(f"{path} {why_unrecognised(path)}. See the formats with: recorder import --help")
        self.result.passed_over.append(path)

    def add_files(self) -> None:
        alone = [file for file in self.files if file.path in self.named]
        found = {each.session_id: each for each in conversations.from_files(self.files, look_around=alone)}
        for session in add_new_in_parallel(self.logs, list(found.values())):
            del found[session.id]
            self._take(session)
        for conversation in found.values():
            with self._refusing(conversation.source):
                self._take(self.logs.add(conversation))

    def _add_all(self, path: Path, found: Iterable[NativeConversation]) -> None:
        """Among the many conversations of one file, some that were opened and closed at once are usual."""
        with_steps = 0
        for conversation in found:
            try:
                self._take(self.logs.add(conversation))
            except NoSteps:
                continue
            with_steps += 1
        if not with_steps:
            raise NoSteps

    def _take(self, session: Session | None) -> None:
        if session is None:
            self.result.known += 1
            return
        session.steps = []
        self.result.sessions.append(session)
        if self.progress:
            self.progress(session)

    @contextmanager
    def _refusing(self, path: Path) -> Iterator[None]:
        try:
            yield
        except NoSteps:
            if path in self.named:
                self.result.refused.append(f"{path} holds no steps. Check that it is the whole log of a session.")
            else:
                self.result.passed_over.append(path)
        except OSError as error:
            self.result.refused.append(f"{error.filename or path} cannot be read: {error.strerror}. Check the file.")
        except RecorderError as error:
            if isinstance(error.__cause__, self.store.db.Error):  # the store has failed, not this file
                raise
            self.result.refused.append(str(error))
