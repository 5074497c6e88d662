"""What a container holds beyond its image and the content of its workspace, as evidence in the store.

A session's `outside_tree` has a layer for the start (0) and for the end of each turn, each counted from the image:
`N/layer.json`, and `N/files/PATH` for every changed file.
"""

import json
from dataclasses import dataclass, field
from typing import NamedTuple

from recorder.model.files import Entry, Tree
from recorder.model.session import Setting
from recorder.sandbox.container.image import files_under
from recorder.store import Store
from recorder.store.blobs import read_blob, write_blob
from recorder.store.trees import read_tree, write_tree

_DESCRIPTION = "layer.json"


class Details(NamedTuple):
    """What an Entry has no room for, though a verifier may look at it."""

    uid: int = 0
    gid: int = 0
    modified_at: float | None = None
    attributes: dict[str, str] | None = None  # access lists and extended attributes, as tar writes them


@dataclass
class Layer:
    """Paths start at the container's root and have no leading slash."""

    files: Tree = field(default_factory=dict)  # in the workspace, only those that cannot be read from outside
    details: dict[str, Details] = field(default_factory=dict)  # of the workspace's files too
    removed: list[str] = field(default_factory=list)
    unsaved: list[str] = field(default_factory=list)  # what no restore can bring back, in words
    home: str = "/"  # the agent's, in the first layer


def with_layer(store: Store, outside_tree: str | None, layer: Layer) -> str:
    tree = read_tree(store, outside_tree) if outside_tree else {}
    n = _count(tree)
    description = json.dumps({**vars(layer), "files": None}, sort_keys=True).encode()
    tree[f"{n}/{_DESCRIPTION}"] = Entry(0o100644, write_blob(store, description))
    return write_tree(store, tree | {f"{n}/files/{path}": entry for path, entry in layer.files.items()})


def read_layer(store: Store, outside_tree: str, n: int | None = None) -> Layer:
    """Without `n`, the last."""
    tree = read_tree(store, outside_tree)
    n = _count(tree) - 1 if n is None else n
    description = json.loads(read_blob(store, tree[f"{n}/{_DESCRIPTION}"].blob))
    details = {path: Details(*values) for path, values in description["details"].items()}
    return Layer(**{**description, "files": files_under(tree, f"{n}/files"), "details": details})


def setting_after(store: Store, setting: Setting, turn: int | None) -> Setting:
    """As it was at the end of that turn; 0 is the start, and None the end."""
    if turn is None or not setting.outside_tree:
        return setting
    tree = read_tree(store, setting.outside_tree)
    earlier = {path: entry for path, entry in tree.items() if int(path.partition("/")[0]) <= turn}
    return setting if earlier == tree else setting.model_copy(update={"outside_tree": write_tree(store, earlier)})


def _count(tree: Tree) -> int:
    return sum(path.partition("/")[2] == _DESCRIPTION for path in tree)
