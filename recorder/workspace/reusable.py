"""A folder that is put into many states of one tree, each in time proportional to what differs."""

import os
from pathlib import Path

from recorder.model.files import Entry, Overlay, Tree
from recorder.store import Store
from recorder.store.trees import read_tree
from recorder.workspace.notifications import Notifications
from recorder.workspace.restore import write_entries
from recorder.workspace.snapshots import UNSURE, signature, stale_paths


class ReusableFolder:
    """A real folder rather than an overlay, in which renaming a directory would fail and could change a verdict."""

    def __init__(self, store: Store, tree: str, root: Path) -> None:
        self.root = root
        self.base: Tree = read_tree(store, tree)
        self.signatures: dict[str, int] = {}
        self._store = store
        self._overlay: Overlay = {}
        self._notifications: Notifications | None = None
        self._written_folders: set[str] = set()
        self._uses = 0
        # Build tools go by file times, so every restore gives the same ones: changed files are newer, in the order
        # of their changes. Each tree has its own start, or byte code cached for one would pass as fresh in another.
        self._base_time = 1_600_000_000 + int(tree[:6], 16)

    def reset(self, overlay: Overlay) -> None:
        """Make the folder the tree plus the overlay, undoing whatever was done in it since the last time."""
        self._uses += 1
        if self._uses == 1:
            self.root.mkdir(exist_ok=True)
            paths = {*self.base, *overlay}
        else:
            paths = {*self._disturbed(), *self._overlay, *overlay} - {""}
        wanted: dict[str, Entry | None] = {path: overlay.get(path, self.base.get(path)) for path in paths}
        order = {path: n for n, path in enumerate(overlay, 1)}
        write_entries(self._store, wanted, self.root, lambda path: self._base_time + order.get(path, 0))
        self._overlay = overlay
        self._note(wanted)

    def _disturbed(self) -> list[str]:
        touched = self._notifications.drain() if self._notifications else None
        if touched is not None and not touched.paths:
            return []
        self.root.mkdir(exist_ok=True)
        self.root.chmod(0o755)
        stale = stale_paths(self.root, self.signatures)
        # Folders changed within the clock's last tick may not look stale, so those that we wrote to are listed too.
        for folder in {*stale, *self._written_folders}:
            full = f"{self.root}/{folder}"
            if os.path.isdir(full) and not os.path.islink(full) and os.access(full, os.R_OK):
                names = (f"{folder}/{name}".removeprefix("/") for name in os.listdir(full))
                stale += [path for path in names if path not in self.signatures]
        return stale

    def _note(self, written: dict[str, Entry | None]) -> None:
        """Remember how the folder looks now."""
        self._written_folders = {"", *(path.rpartition("/")[0] for path in written)}
        self._written_folders |= {path for path, entry in written.items() if entry and entry.is_directory}
        for path in (*written, *self._written_folders):
            self.signatures.pop(path, None)
            if written.get(path, True) and os.path.lexists(full := f"{self.root}/{path}"):
                self.signatures[path] = signature(os.lstat(full))
        to_watch = self._written_folders
        if self._uses == 2:  # only now is it known to be worth the watches
            self._notifications = Notifications(self.root, every_write=True)
            to_watch = to_watch | {path for path, entry in self.base.items() if entry.is_directory}
        if self._notifications:
            for folder in to_watch:
                self._notifications.watch(folder)
            self._notifications.drain()

    def close(self) -> None:
        if self._notifications:
            self._notifications.close()

    def known_signatures(self) -> dict[str, int]:
        """For following changes from here. Folders just written could change again within the same clock tick."""
        return {**self.signatures, **dict.fromkeys(self._written_folders & self.signatures.keys(), UNSURE)}
