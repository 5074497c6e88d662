"""Copy what was selected of a session into another store, without its secrets."""

import json

from recorder.model.files import Entry, Tree
from recorder.model.session import Session
from recorder.sharing.redaction import Redactor
from recorder.sharing.secrets.cuts import masked_events
from recorder.sharing.selection import TASK_MARK, Contents, Selection, container_path, task_json
from recorder.store import Store
from recorder.store.blobs import compress, decompress, read_blob, read_packed, write_blob, write_packed
from recorder.store.changes import append_changes
from recorder.store.logs import read_log, save_log
from recorder.store.ratings import add_rating, list_ratings
from recorder.store.rows import Row, read_rows, write_rows
from recorder.store.scores import ScoreRecord, append_scores, score_history
from recorder.store.sessions import save_session
from recorder.store.terminal import append_events, read_events
from recorder.store.transfer import copy_rows
from recorder.store.trees import write_tree
from recorder.workspace.diff import shown_path


def redacted_session(session: Session, redactor: Redactor, prefix: str = "") -> Session:
    """`prefix` comes before each place in the report."""
    redacted = redactor.replace(session.model_copy(update={"steps": []}), f"{prefix}summary")
    redacted.steps = [redactor.replace(step, f"{prefix}step {step.n}") for step in session.steps]
    return redacted


class Copier:
    def __init__(self, source: Store, target: Store, contents: Contents, redactor: Redactor, *, several: bool) -> None:
        self._source, self._target, self._contents, self._redactor = source, target, contents, redactor
        self._several = several
        self._prefix = ""
        self._blobs = {"": ""}  # each hash in the source, and the hash of what stands for it
        self._altered: set[str] = set()

    def copy(self, selection: Selection) -> Session:
        id = selection.session.id
        self._prefix = f"{selection.session.short_id} " if self._several else ""
        self._altered = {self._path(path) for path in selection.outward_links}
        changes = [
            change._replace(
                path=self._path(change.path),
                before=change.before and self._entry(change.path, change.before),
                after=change.after and self._entry(change.path, change.after),
            )
            for change in selection.changes
        ]
        session = self._session(selection)
        save_session(self._target, session)
        append_changes(self._target, id, changes)
        if selection.terminal:
            self._copy_terminal(id)
        append_scores(self._target, id, map(self._score, score_history(self._source, id)))
        if self._contents.logs:
            save_log(self._target, id, self._redactor.replace(read_log(self._source, id), f"{self._prefix}native log"))
        if self._contents.tape:
            write_rows(self._target, "tape", id, map(self._exchange, read_rows(self._source, "tape", id)))
        return session

    def copy_ratings(self, ids: set[str]) -> None:
        """A vote between two sessions goes only where both do."""
        ratings = {rating.id: rating for id in sorted(ids) for rating in list_ratings(self._source, id)}
        for rating in ratings.values():
            if {rating.session_id, rating.other_id or rating.session_id} <= ids:
                add_rating(self._target, self._redactor.replace(rating, "ratings"))

    def _session(self, selection: Selection) -> Session:
        original, replace = selection.session, self._redactor.replace
        setting = original.setting.model_copy(
            update={"source": None, "start_tree": None, "task_spec": None, "task_files": None, "outside_tree": None}
        )
        if selection.start is not None:
            setting.start_tree = self._tree(selection.start)
        if selection.task:
            task = replace(selection.task, f"{self._prefix}task")
            if task.checks != selection.task.checks:
                self._altered.add(f"{TASK_MARK}task.toml")
            setting.task_spec = write_blob(self._target, task_json(task))
            setting.task_files = self._tree(selection.task_files, TASK_MARK)
        if selection.outside:
            setting.outside_tree = self._layers(selection.outside)
        setting.withheld = sorted({*setting.withheld, *map(shown_path, selection.withheld)})
        session = redacted_session(original.model_copy(update={"setting": setting}), self._redactor, self._prefix)
        session.redacted_files = sorted({*session.redacted_files, *map(shown_path, self._altered)})
        if session.status == "running":
            session.status, session.outcome, session.cause = "interrupted", "error", "interrupted"
            session.cause_reason = "It was shared before it ended."
        return session

    def _path(self, path: str) -> str:
        return self._redactor.replace(path, f"{self._prefix}file names")

    def _entry(self, path: str, entry: Entry, mark: str = "") -> Entry:
        name = mark + self._path(path)
        if entry.blob not in self._blobs:
            content = read_blob(self._source, entry.blob)
            redacted = self._redactor.replace_file(content, self._prefix + shown_path(name))
            if redacted is content:
                write_packed(self._target, [read_packed(self._source, entry.blob)])
            self._blobs[entry.blob] = entry.blob if redacted is content else write_blob(self._target, redacted)
        if self._blobs[entry.blob] != entry.blob or name != mark + path:
            self._altered.add(name)
        return Entry(entry.mode, self._blobs[entry.blob])

    def _tree(self, tree: Tree, mark: str = "") -> str:
        return write_tree(self._target, {self._path(path): self._entry(path, e, mark) for path, e in tree.items()})

    def _layers(self, layers: Tree) -> str:
        tree = {}
        for path, entry in layers.items():
            if (inside := container_path(path)) == path:
                tree[path] = self._description(entry)
            else:  # the layer's own folders, and the slash after them, must stay as they are
                name = self._path(inside[1:])
                tree[path.removesuffix(inside[1:]) + name] = self._entry(inside[1:], entry, "/")
        return write_tree(self._target, tree)

    def _description(self, entry: Entry) -> Entry:
        """Of a layer. Its keys are ours, and the home folder in it is the image's."""
        layer = json.loads(read_blob(self._source, entry.blob))
        for key in ("details", "removed", "unsaved"):
            layer[key] = self._redactor.replace(layer[key], f"{self._prefix}file names")
        return Entry(entry.mode, write_blob(self._target, json.dumps(layer, sort_keys=True).encode()))

    def _copy_terminal(self, id: str) -> None:
        if cuts := self._redactor.cuts_in_events(read_events(self._source, id), f"{self._prefix}terminal"):
            append_events(self._target, id, masked_events(read_events(self._source, id), cuts))
        else:
            copy_rows(self._source, self._target, "terminal", id)

    def _score(self, record: ScoreRecord) -> ScoreRecord:
        """Without its inputs' hash, by which the receiver would take it for a result of their own."""
        where = f"{self._prefix}check output"
        name, score = self._redactor.replace(record.name, where), self._redactor.replace(record.score, where)
        return record._replace(name=name, score=score, inputs=None)

    def _exchange(self, row: Row) -> Row:
        """The length stays, since the details hold offsets into the data."""
        where = f"{self._prefix}tape"
        detail = json.dumps(self._redactor.replace(json.loads(row["detail"]), where))
        return row | {"detail": detail, "data": compress(self._redactor.mask(decompress(row["data"]), where))}
