"""What must hold of a stranger's session, beyond its types, before other code may rely on it."""

import math
import re
import stat
from collections.abc import Iterable, Sequence

from pydantic import BaseModel, TypeAdapter

from recorder.model.files import Change, Entry
from recorder.model.score import Rating
from recorder.model.session import Session
from recorder.sandbox.container.layers import Layer, read_layer
from recorder.sharing import bundle_format as layout
from recorder.sharing.bundle_archive import BadBundle
from recorder.sharing.paths import is_inside, link_stays_inside
from recorder.store import Store
from recorder.store.blobs import blob_size, read_blob
from recorder.store.terminal import read_events
from recorder.store.trees import read_page, tree_pages

_LARGEST_NUMBER = 1e15
_LONGEST_S = 1e10
_LARGEST_SCREEN = 10_000
_LONGEST_PATH = 4096
_LARGEST_PAGE = 10_000_000
_MOST_LAYERS = 1000


def check_numbers(model: BaseModel) -> None:
    """A tool's arguments are the agent's own data, and nothing computes with them."""
    for name, field in model.__dict__.items():
        if not field or isinstance(field, str) or name == "arguments":
            continue
        values = field if isinstance(field, list) else field.values() if isinstance(field, dict) else [field]
        for value in values:
            if isinstance(value, int | float):
                if not abs(value) < (_LONGEST_S if name.endswith("_s") else _LARGEST_NUMBER):
                    raise BadBundle(f"its {name} is out of range")
            elif isinstance(value, BaseModel):
                check_numbers(value)


def check_session(session: Session, changes: Sequence[Change]) -> None:
    if session.status == "running":
        raise BadBundle("it holds a session that has not ended")
    if [step.n for step in session.steps] != list(range(1, len(session.steps) + 1)):
        raise BadBundle("its steps are not numbered in order")
    if any(not 0 <= change.step <= len(session.steps) for change in changes):
        raise BadBundle("a change belongs to a step that is not there")
    if not all(0 <= length <= _LARGEST_SCREEN for length in (session.setting.columns, session.setting.rows)):
        raise BadBundle("its terminal's size is out of range")
    if session.started_at.tzinfo is None or not 1970 <= session.started_at.year < 9000:
        raise BadBundle("its starting time is out of range")
    if session.setting.image and not re.fullmatch(r"(sha256:)?[0-9a-f]{64}", session.setting.image):
        raise BadBundle("its container's image is not named by a digest")


def check_rating(rating: Rating) -> None:
    if rating.rated_at.tzinfo is None or (rating.other_id is None) != (rating.verdict in ("good", "bad")):
        raise BadBundle("a rating is damaged")


def check_terminal(store: Store, session_id: str) -> None:
    for at_s, kind, _ in read_events(store, session_id):
        if kind not in "oirm" or not abs(at_s) < _LONGEST_S:
            raise BadBundle("its terminal recording is damaged")


def check_tree(store: Store, tree: str, checked_pages: set[str]) -> None:
    """Trees share most of their pages, and each is read only once."""
    for page in set(_checked_pages(store, tree)) - checked_pages:
        check_files(store, read_page(store, page).items())
        checked_pages.add(page)


def check_layers(store: Store, tree: str) -> None:
    """A container's files are only ever put into a container, so they may be pipes, and links to anywhere."""
    described, numbers = 0, set()
    for page in _checked_pages(store, tree):
        for path, entry in read_page(store, page).items():
            if not (is_inside(path) and (found := re.fullmatch(r"(\d{1,6})/(?:(layer\.json)|files/(?s:.+))", path))):
                raise BadBundle(f"the path {path[:200]!r} leads out of its container's files")
            if entry.blob or found[2]:
                _require_blob(store, entry.blob, at_most=layout.MAX_JSON_BYTES if found[2] else math.inf)
            described += bool(found[2])
            numbers.add(found[1])
    if not described or described > _MOST_LAYERS or numbers != set(map(str, range(described))):
        raise BadBundle("its container's layers are not numbered in order")
    try:
        for n in range(described):
            layer = TypeAdapter(Layer).validate_python(vars(read_layer(store, tree, n)))
            if not all(path.strip("/") and ".." not in path.split("/") for path in layer.removed):
                raise BadBundle("a path leads out of its container's files")
    except KeyError, TypeError, AttributeError:
        raise BadBundle("a layer of its container is damaged") from None


def _checked_pages(store: Store, tree: str) -> list[str]:
    _require_blob(store, tree, at_most=65 * layout.MAX_MEMBERS)
    pages = tree_pages(store, tree)
    if len(set(pages)) < len(pages):
        raise BadBundle("it lists the same files twice")
    if sum(_require_blob(store, page, at_most=_LARGEST_PAGE) for page in pages) > 300 * layout.MAX_MEMBERS:
        raise BadBundle(f"its list of files is longer than the limit of about {layout.MAX_MEMBERS:,}")
    return pages


def check_files(store: Store, files: Iterable[tuple[str, Entry | None]]) -> None:
    for path, entry in files:
        if not is_inside(path) or len(path) > _LONGEST_PATH:
            raise BadBundle(f"the path {path[:200]!r} leads out of its folder or into .git")
        if entry is None:
            continue
        kind = stat.S_IFMT(entry.mode) if 0 <= entry.mode < 1 << 16 else None
        if kind not in (stat.S_IFREG, stat.S_IFLNK, stat.S_IFDIR) or (kind == stat.S_IFDIR and entry.blob):
            raise BadBundle(f"{path!r} is neither a file, a link nor a folder")
        if entry.is_directory:
            continue
        length = _require_blob(store, entry.blob)
        if entry.is_link and (length > _LONGEST_PATH or not link_stays_inside(path, read_blob(store, entry.blob))):
            raise BadBundle(f"the link {path!r} leads out of its folder")


def _require_blob(store: Store, hash: str, at_most: float = math.inf) -> int:
    """In the bundle itself: naming a hash must not give it a file that only the receiver has."""
    length = blob_size(store, hash)
    if length is None:
        raise BadBundle(f"the content {hash[:12]!r} is missing")
    if length > at_most:
        raise BadBundle("its list of files is too long")
    return length
