"""Sessions to share. Secrets are made at run time, so that no committed file looks like a leak."""

import base64
import io
import json
import random
import re
import stat
import zipfile
from datetime import UTC, datetime
from string import ascii_letters, digits

import zstandard

from recorder.model.files import Change, Entry
from recorder.model.session import Session, Setting
from recorder.model.terminal import Event
from recorder.model.transcript import Step
from recorder.sharing.export import export
from recorder.sharing.selection import Contents
from recorder.store.blobs import write_blob
from recorder.store.changes import append_changes
from recorder.store.sessions import new_id, save_session
from recorder.store.steps import save_steps
from recorder.store.terminal import append_events
from recorder.store.trees import write_tree

FILE, LINK = stat.S_IFREG | 0o644, stat.S_IFLNK | 0o777


def noise(length, seed=0, alphabet=ascii_letters + digits):
    return "".join(random.Random(f"{length} {seed}").choices(alphabet, k=length))


def anthropic_key(seed=0):
    return "-".join(["sk", "ant", "api03", noise(80, seed)])


def in_changing_colours(text):
    return "".join(f"\x1b[3{n % 7 + 1}m{character}" for n, character in enumerate(text)) + "\x1b[0m"


def entry(store, content):
    """From bytes or text; a link from (target,)."""
    if content is None:
        return None
    mode, content = (LINK, content[0]) if isinstance(content, tuple) else (FILE, content)
    return Entry(mode, write_blob(store, content if isinstance(content, bytes) else content.encode()))


def add_session(store, *, start=None, written=None, printed=(), output="done", setting=None, **fields):
    """A prompt, then one tool call that prints and writes."""
    tree = {path: entry(store, content) for path, content in (start or {}).items()}
    steps = [
        Step(n=1, turn=1, kind="prompt", text="Do it.", started_s=0),
        Step(n=2, turn=1, kind="tool", tool="bash", text="./go", output=output, ok=True, started_s=0.5, duration_s=1),
    ]
    session = Session(
        id=new_id(),
        agent="mine",
        started_at=datetime(2027, 1, 2, tzinfo=UTC),
        setting=Setting(snapshots=True, start_tree=write_tree(store, tree), **(setting or {})),
        steps=steps,
        **fields,
    )
    save_session(store, session)
    save_steps(store, session.id, steps)
    changes = [Change(1, 1, path, tree.get(path), entry(store, new), 2) for path, new in (written or {}).items()]
    append_changes(store, session.id, changes)
    append_events(store, session.id, (Event(1 + n / 1000, "o", data) for n, data in enumerate(printed)))
    return session


def bundle_of(store, folder, *sessions, name="shared.bundle", redact=True, **contents):
    export(store, [session.id for session in sessions], "bundle", folder / name, Contents(**contents), redact=redact)
    return folder / name


def members(bundle):
    """Unpacked, by name."""
    with zipfile.ZipFile(io.BytesIO(bundle.read_bytes())) as archive:
        packed = {name: archive.read(name) for name in archive.namelist()}
    return {name: zstandard.decompress(data) if name.endswith(".zst") else data for name, data in packed.items()}


def repack(bundle, parts):
    with zipfile.ZipFile(bundle, "w") as archive:
        for name, data in parts.items():
            archive.writestr(name, zstandard.compress(data) if name.endswith(".zst") else data)


def edit_session(bundle, edit):
    parts = members(bundle)
    (name,) = (name for name in parts if name.endswith("session.json.zst"))
    packed = json.loads(parts[name])
    edit(packed, parts)
    repack(bundle, parts | {name: json.dumps(packed).encode()})


def gives_away(data, secret):
    """Whether any twelve characters of the secret's random part can be read, with or without the colours."""
    plain = re.sub(rb"(\x1b|\\u001b)\[\d*m|\s", b"", data)
    encoded = base64.b64encode(secret.encode())[24:48]
    return encoded in plain or any(secret[at : at + 12].encode() in plain for at in range(13, len(secret) - 11))
