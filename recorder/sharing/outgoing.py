"""The one way out of the store: a scratch store that holds only what may leave, already redacted.

A bundle and a page are both made from it, so a page cannot show what its bundle does not hold.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from recorder.model.figures import counted, size, some
from recorder.model.session import Session
from recorder.sharing.copying import Copier
from recorder.sharing.redaction import Redactor, redactor_for
from recorder.sharing.report import Report
from recorder.sharing.selection import Contents, Selection, select
from recorder.store import Store
from recorder.store.blobs import blob_size, decompress
from recorder.store.logs import log_size, read_log
from recorder.store.ratings import list_ratings
from recorder.store.rows import has_rows, read_rows, snapshot
from recorder.store.scores import score_history
from recorder.store.scratch import scratch_store
from recorder.store.sessions import load_session, resolve_id
from recorder.store.terminal import read_events, terminal_extent
from recorder.store.transfer import changed_blobs, setting_blobs
from recorder.workspace.diff import shown_path

__all__ = ["Contents", "Outgoing", "outgoing"]


@dataclass
class Outgoing:
    store: Store
    sessions: list[Session]  # with their steps, which the store lacks
    contents: Contents
    report: Report
    left_out: list[str]  # links that lead out of their folder
    notes: list[str]  # on terminals that were left out

    def summary(self) -> list[str]:
        lines = [f"Included: {', '.join(self._included())}."]
        if not any(session.setting.start_tree for session in self.sessions) and any(
            session.setting.snapshots for session in self.sessions
        ):
            lines.append("Without the starting files the receiver cannot rescore; --with-workspace adds them.")
        if withheld := sorted({path for session in self.sessions for path in session.setting.withheld}):
            lines.append(f"Left out, as git's own, ignored or private: {some(withheld, 10)}.")
        if self.left_out:
            lines.append(
                f"Left out, as links that lead out of their folder: {some(list(map(shown_path, self.left_out)), 10)}."
            )
        return lines + self.notes + self.report.summary()

    def _included(self) -> Iterator[str]:
        store, ids = self.store, [session.id for session in self.sessions]
        yield counted(len(ids), "session")
        yield counted(sum(len(session.steps) for session in self.sessions), "step")
        if printed := sum(terminal_extent(store, id)[0] for id in ids):
            yield f"the terminal ({size(printed)})"
        if changed := {hash for id in ids for hash in changed_blobs(store, id)}:
            files = sum(len(session.files) for session in self.sessions)
            yield f"{counted(files, 'changed file')} ({self._size_of(changed)})"
        if start := setting_blobs(store, (session.setting for session in self.sessions)):
            task = any(session.setting.task_spec for session in self.sessions)
            what = f" and the task {'with' if self.contents.solution else 'without'} its solution" if task else ""
            if any(session.setting.outside_tree for session in self.sessions):
                what += ", with what changed elsewhere in the container"
            yield f"the starting files{what} ({self._size_of(start)})"
        if logged := sum(log_size(store, id) for id in ids):
            yield f"native logs ({size(logged)})"
        if tapes := sum(has_rows(store, "tape", id) for id in ids):
            yield counted(tapes, "tape")
        if ratings := list_ratings(store):
            yield f"{counted(len(ratings), 'rating')} with who gave them"

    def _size_of(self, hashes: Iterable[str]) -> str:
        return size(sum(blob_size(self.store, hash) or 0 for hash in hashes))


@contextmanager
def outgoing(
    store: Store,
    ids: Sequence[str],
    contents: Contents = Contents(),  # noqa: B008 - it cannot be changed
    *,
    redact: bool = True,
    extra: Iterable[str] | None = None,
) -> Iterator[Outgoing]:
    """`extra` is more text to remove."""
    redactor = redactor_for(redact=redact, extra=extra or ())
    with scratch_store(store) as scratch:
        with snapshot(store), scratch.writing():
            sessions = [load_session(store, id) for id in dict.fromkeys(resolve_id(store, id) for id in ids)]
            selections = [select(store, session, contents) for session in sessions]
            learn_from(store, selections, contents, redactor)
            copier = Copier(store, scratch, contents, redactor, several=len(sessions) > 1)
            sessions = [copier.copy(selection) for selection in selections]
            copier.copy_ratings({session.id for session in sessions})
        left_out = sorted({path for selection in selections for path in selection.outward_links})
        notes = [selection.session.notes[-1] for selection in selections if not selection.terminal]
        yield Outgoing(scratch, sessions, contents, redactor.report, redactor.replace(left_out, "file names"), notes)


def learn_from(store: Store, selections: Sequence[Selection], contents: Contents, redactor: Redactor) -> None:
    """Everything is read before anything is written, since a secret may show itself only in the last place it lies."""
    if all(selection.session.setting.sandbox == "container" for selection in selections):
        redactor.forget_home("/root")  # it names nobody, and there it is the container's, which scripts rely on
    files = {file for selection in selections for file in selection.files()}
    secret_files = {blob for selection in selections for blob in selection.secret_files}
    for hash in sorted({entry.blob for _, entry in files if entry.blob} | secret_files):
        redactor.learn_blob(store, hash)
    redactor.learn("\n;".join(sorted({path for path, _ in files})))
    for selection in selections:
        session = selection.session
        workdir = None if session.setting.sandbox == "container" else session.setting.workdir
        for folder in (session.setting.source, workdir):  # it may have run under another account
            if folder and folder.startswith(("/home/", "/Users/")):
                redactor.learn_home("/".join(folder.split("/")[:3]))
        redactor.learn([session, selection.task, list_ratings(store, session.id)])
        if selection.terminal:
            redactor.learn_events(read_events(store, session.id))
        if contents.logs:
            redactor.learn(read_log(store, session.id))
        redactor.learn([record.score for record in score_history(store, session.id)])
        for row in read_rows(store, "tape", session.id) if contents.tape else ():
            redactor.learn([row["detail"], decompress(row["data"])])
