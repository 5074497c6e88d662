"""Sessions as one offline page."""

import base64
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from recorder.model.figures import size
from recorder.sharing.bundle import write_bundle
from recorder.sharing.bundle_format import PAGE_END, PAGE_START
from recorder.sharing.outgoing import Contents, Outgoing, outgoing
from recorder.sharing.output import STDOUT, output_file
from recorder.store import Store
from recorder.web.pages import sessions_page
from recorder.web.playback import MAX_TERMINAL_BYTES


def share(
    store: Store,
    ids: Sequence[str],
    path: Path | str,
    *,
    contents: Contents | None = None,
    redact: bool = True,
    extra: Sequence[str] = (),
) -> list[str]:
    """Write the page, which `import` also reads. Returns lines that say what it holds and what was replaced."""
    contents = (contents or Contents())._replace(max_terminal_bytes=MAX_TERMINAL_BYTES)
    with (
        output_file(path, store) as file,
        outgoing(store, ids, contents, redact=redact, extra=extra) as out,
    ):
        written = _write_page(out, file)
        return out.summary() + [f"Wrote {path} ({size(written)})."] * (str(path) != STDOUT)


def _write_page(out: Outgoing, file: BinaryIO) -> int:
    """The bundle comes last, in an element that no browser runs or shows. It may be too large to hold in memory."""
    with tempfile.TemporaryFile() as bundle:
        write_bundle(out, bundle)
        bundle.seek(0)
        page, *ending = sessions_page(out.store, out.sessions).encode(errors="replace").rpartition(b"</body>")
        written = file.write(page) + file.write(PAGE_START.encode())
        while chunk := bundle.read(3 << 18):  # a multiple of 3, so that the pieces of base64 join
            written += file.write(base64.b64encode(chunk))
        return written + file.write(PAGE_END.encode() + b"".join(ending))
