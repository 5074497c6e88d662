"""The first snapshot of a folder."""

import hashlib
import marshal
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from recorder.model.files import Entry, Tree
from recorder.model.session import Ignores
from recorder.store import Store
from recorder.store.blobs import read_blob
from recorder.store.cache import read_cached, write_cached
from recorder.store.trees import write_tree
from recorder.workspace.ignores import IgnoreMatcher, inherited_ignores
from recorder.workspace.snapshots import Snapshots

# "work": no ignored file, for recording in place. "copy": all that it takes to run there, but no secret files.
Selection = Literal["work", "copy"]


class FolderSnapshot(NamedTuple):
    tree: str
    ignores: Ignores
    snapshots: Snapshots  # ready to go on from here


def snapshot_all(store: Store, folder: Path, secrets: Sequence[bytes] = (), skip: Sequence[str] = ()) -> Tree:
    """Everything but Python's byte code and the paths in `skip`. For folders that are small or made on the spot."""
    snapshots = Snapshots(store, folder, secrets=secrets)
    own = _store_paths(store, folder)
    snapshots.leave_out = lambda path, _: path in skip or path in own or path.endswith("__pycache__")
    snapshots.scan()
    return snapshots.tree


def ignores_in(store: Store, tree: Tree) -> Ignores:
    matcher = IgnoreMatcher(Ignores())
    for path in sorted((path for path in tree if f"/{path}".endswith("/.gitignore")), key=len):
        if tree[path].blob and not matcher.ignored(path.rpartition("/")[0], True):
            matcher.learn(path.removesuffix(".gitignore"), read_blob(store, tree[path].blob))
    return matcher.ignores


def snapshot_folder(store: Store, folder: Path, selection: Selection, secrets: Sequence[bytes] = ()) -> FolderSnapshot:
    """A user's own folder, which may be large: a second snapshot reads only what has changed. Writes nothing there."""
    inherited = inherited_ignores(folder)
    # With other rules or other secrets to look for, the earlier snapshot says nothing about this one.
    conditions = hashlib.sha256(repr((inherited, secrets)).encode()).hexdigest()
    key = f"folder {selection} {os.fsencode(folder).hex()}"
    earlier = marshal.loads(read_cached(store, key) or marshal.dumps(None))
    if earlier and earlier["conditions"] == conditions:
        tree = dict(zip(earlier["paths"], map(Entry._make, earlier["entries"]), strict=True))
        snapshots = Snapshots(store, folder, tree, earlier["signatures"], secrets)
        matcher = _select(snapshots, Ignores.model_validate_json(earlier["ignores"]), selection)
        differences = snapshots.scan()
        if not differences:
            return FolderSnapshot(earlier["tree"], matcher.ignores, snapshots)
        if not any(difference.path.endswith(".gitignore") for difference in differences):
            return _remember(key, conditions, snapshots, matcher)

    snapshots = Snapshots(store, folder, secrets=secrets)
    matcher = _select(snapshots, inherited, selection)
    snapshots.before_listing = lambda path: _learn_rules(matcher, folder, path)
    snapshots.scan()
    return _remember(key, conditions, snapshots, matcher)


def _select(snapshots: Snapshots, ignores: Ignores, selection: Selection) -> IgnoreMatcher:
    matcher, own = IgnoreMatcher(ignores), _store_paths(snapshots.store, snapshots.root)
    snapshots.leave_out = lambda path, is_directory: (
        path in own
        or (not is_directory and matcher.is_secret_file(path))
        or (selection == "work" and matcher.ignored(path, is_directory))
    )
    return matcher


def _store_paths(store: Store, folder: Path) -> set[str]:
    return {str(file.relative_to(folder)) for file in store.files if file.is_relative_to(folder)}


def _learn_rules(matcher: IgnoreMatcher, root: Path, folder: str) -> None:
    with suppress(OSError), open(f"{root}/{folder}/.gitignore", "rb") as rules:
        if not (folder and matcher.ignored(folder, True)):
            matcher.learn(folder and f"{folder}/", rules.read())


def _remember(key: str, conditions: str, snapshots: Snapshots, matcher: IgnoreMatcher) -> FolderSnapshot:
    tree = write_tree(snapshots.store, snapshots.tree)
    state = {
        "conditions": conditions,
        "tree": tree,
        "ignores": matcher.ignores.model_dump_json(),
        "paths": list(snapshots.tree),
        "entries": list(map(tuple, snapshots.tree.values())),
        "signatures": snapshots.signatures,
    }
    write_cached(snapshots.store, key, marshal.dumps(state))
    return FolderSnapshot(tree, matcher.ignores, snapshots)
