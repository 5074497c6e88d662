"""Write sessions as an asciicast, ATIF, a patch or a bundle."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import BinaryIO, Literal

from pydantic_core import to_json

from recorder.model.errors import RecorderError, UsageError
from recorder.model.figures import counted, size
from recorder.model.session import Session
from recorder.sharing.bundle import write_bundle
from recorder.sharing.cast import cast_lines, playback_events
from recorder.sharing.copying import redacted_session
from recorder.sharing.outgoing import learn_from, outgoing
from recorder.sharing.output import STDOUT, output_file
from recorder.sharing.redaction import Redactor, redactor_for
from recorder.sharing.secrets.cuts import masked_events
from recorder.sharing.selection import Contents, Selection, select, work_changes
from recorder.store import Store
from recorder.store.blobs import read_blob
from recorder.store.rows import snapshot
from recorder.store.sessions import load_session
from recorder.store.terminal import read_events, terminal_extent
from recorder.workspace.diff import MAX_TEXT_BYTES, FileDiff, shown_path
from recorder.workspace.history import NetChange, net_changes
from recorder.workspace.patch import git_patch
lazy from recorder.sharing.atif import to_atif

Format = Literal["cast", "atif", "patch", "bundle"]


def export(
    store: Store,
    ids: Sequence[str],
    format: Format,
    path: Path | str,
    contents: Contents = Contents(),  # noqa: B008 - it cannot be changed
    *,
    redact: bool = True,
    extra: Iterable[str] = (),
) -> list[str]:
    """Returns the lines that tell a person what was included and replaced. `-` as the path is standard output."""
    if format != "bundle" and len(ids) != 1:
        raise UsageError(f"The format {format} holds one session. Give one ID, or use --format bundle.")
    if format != "bundle" and any(contents):
        raise UsageError(f"The format {format} has no room for what --with-... adds. Use --format bundle.")
    with output_file(path, store) as file:
        if format == "bundle":
            with outgoing(store, ids, contents, redact=redact, extra=extra) as out:
                write_bundle(out, file)
                lines = out.summary()
        else:
            with snapshot(store):
                selection = select(store, load_session(store, ids[0]), contents)
                redactor = redactor_for(redact=redact, extra=extra)
                learn_from(store, [selection], contents, redactor)
                included = _WRITERS[format](store, selection, redactor, file)
            lines = [f"Included: {included}.", *redactor.report.summary()]
    written = Path(path)
    return [*lines, f"Wrote {path} ({size(written.stat().st_size)})."] if str(path) != STDOUT else lines


def _write_cast(store: Store, selection: Selection, redactor: Redactor, file: BinaryIO) -> str:
    """Streams, so that memory does not grow with the recording."""
    session = selection.session
    if terminal_extent(store, session.id)[0]:
        included = "the terminal"
        cuts = redactor.cuts_in_events(read_events(store, session.id), "terminal")
        events = masked_events(read_events(store, session.id), cuts)
        session = _headings_of(session, redactor)
    else:
        included = "the steps drawn as a terminal, since none was recorded"
        session = redacted_session(session, redactor)
        events = playback_events(store, session)
    file.writelines(line.encode() for line in cast_lines(session, events))
    return included


def _headings_of(session: Session, redactor: Redactor) -> Session:
    """All that a cast shows of a session besides its terminal: the title, and the names of the tools."""
    title = {name: redactor.replace(getattr(session, name), "title") for name in ("task", "agent", "model")}
    steps = [step.model_copy(update={"tool": redactor.replace(step.tool, "markers")}) for step in session.steps]
    return session.model_copy(update={**title, "steps": steps})


def _write_atif(store: Store, selection: Selection, redactor: Redactor, file: BinaryIO) -> str:
    file.write(to_json(to_atif(redacted_session(selection.session, redactor)), indent=2) + b"\n")
    return f"the transcript ({counted(len(selection.session.steps), 'step')}), usage and scores"


def _write_patch(store: Store, selection: Selection, redactor: Redactor, file: BinaryIO) -> str:
    """Exact or refused: with a secret taken out, it would no longer apply or give the same files."""
    session = selection.session
    if not session.setting.snapshots:
        raise RecorderError(
            f"Session {session.short_id} has no snapshots, so no patch of it would be exact. "
            f"See the edits that it describes with: recorder diff {session.short_id}"
        )
    changes = net_changes(work_changes(store, session))
    if altered := sorted({shown_path(change.path) for change in changes} & {*session.redacted_files}):
        raise RecorderError(
            f"Secrets were removed from {altered[0]} before this session was shared, so no patch of it would be exact. "
            f"See the changes with: recorder diff {session.short_id}"
        )
    for change in changes:
        _refuse_secrets(store, change, redactor)
    file.writelines(git_patch(store, changes))
    return counted(len(changes), "changed file")


def _refuse_secrets(store: Store, change: NetChange, redactor: Redactor) -> None:
    """A secret in a part of a text file that the patch does not show is no reason to refuse."""
    path = shown_path(change.path)
    old, new = (read_blob(store, entry.blob) if entry else b"" for entry in (change.before, change.after))
    shown = [("its name", path.encode())]
    if old != new and (kind := redactor.packed_secret(old) or redactor.packed_secret(new)):
        raise _refusal(kind, redactor.replace(path, ""), "its content")
    if old != new and (redactor.secrets_in(old) or redactor.secrets_in(new)):
        diff = FileDiff(path, "modified", old, new, unread=max(len(old), len(new)) > MAX_TEXT_BYTES)
        if diff.binary:
            shown += [("its content", old), ("its content", new)]
        for hunk in diff.hunks:
            shown += ((f"line {line.new or line.old}", line.data) for line in hunk.lines)
            for other_side in "+-":  # a value may be wrapped over several lines
                lines = [line.data for line in hunk.lines if line.sign != other_side]
                shown.append((f"near line {hunk.new_start + 1}", b"".join(lines)))
    for place, data in shown:
        if found := redactor.secrets_in(data):
            raise _refusal(found[0].kind, redactor.replace(path, ""), place)


def _refusal(kind: str, path: str, place: str) -> RecorderError:
    return RecorderError(
        f"The patch would give away a secret ({kind}) in {path}, {place}. "
        "Use --format bundle, which replaces it, or --no-redact if the patch is only for you."
    )


_WRITERS = {"cast": _write_cast, "atif": _write_atif, "patch": _write_patch}
