"""Sessions as one offline page."""

from collections.abc import Sequence
from pathlib import Path

from recorder.model.figures import size
from recorder.sharing.bundle import embedded_bundle
from recorder.sharing.outgoing import Contents, outgoing
from recorder.sharing.output import STDOUT, output_file
from recorder.store import Store
from recorder.web.pages import sessions_page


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
    with (
        output_file(path, store) as file,
        outgoing(store, ids, contents or Contents(), redact=redact, extra=extra) as out,
    ):
        page = sessions_page(out.store, out.sessions, bundle=embedded_bundle(out)).encode(errors="replace")
        file.write(page)
        return out.summary() + [f"Wrote {path} ({size(len(page))})."] * (str(path) != STDOUT)
