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
            paths = {*self._clear_up(), *self._overlay, *overlay} - {""}
        wanted: dict[str, Entry | None] = {path: overlay.get(path, self.base.get(path)) for path in paths}
        order = {path: n for n, path in enumerate(overlay, 1)}
        write_entries(self._store, wanted, self.root, lambda path: self._base_time + order.get(path, 0))
        self._overlay = overlay
        self._note(wanted)

    def _clear_up(self) -> list[str]:
        """Remove what was added since the last reset, and return the paths that must be written again."""
        touched = self._notifications.drain() if self._notifications else None
        if touched is not None and not touched.paths:
            return []
        self.root.mkdir(exist_ok=True)
        self.root.chmod(0o755)
        stale = stale_paths(self.root, self.signatures)
        # Seen through a link that has taken a folder's place, files can look untouched.
        links = tuple(f"{path}/" for path in stale if os.path.islink(f"{self.root}/{path}"))
        stale += [path for path in self.signatures if path.startswith(links)] if links else []
        added = []
        # Folders changed within the clock's last tick may not look stale, so those that we wrote to are listed too.
        for folder in sorted({*stale, *self._written_folders}):
            full = f"{self.root}/{folder}"
            if os.path.isdir(full) and not f"{folder}/".startswith(links):
                if not os.access(full, os.R_OK | os.X_OK):
                    os.chmod(full, 0o700)
                added += [f"{folder}/{name}".removeprefix("/") for name in os.listdir(full)]
        write_entries(self._store, {path: None for path in added if path not in self.signatures}, self.root)
        return stale

    def _note(self, written: dict[str, Entry | None]) -> None:
        """Remember how the folder looks now."""
        around = {"", *written, *(path.rpartition("/")[0] for path in written)}
        self._written_folders = set(filter(self._is_folder, around))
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

    def _is_folder(self, path: str) -> bool:
        entry = self._overlay.get(path, self.base.get(path))
        return not path or bool(entry and entry.is_directory)

    def close(self) -> None:
        if self._notifications:
            self._notifications.close()

    def known_signatures(self) -> dict[str, int]:
        """For following changes from here. Folders just written could change again within the same clock tick."""
        return {**self.signatures, **dict.fromkeys(self._written_folders & self.signatures.keys(), UNSURE)}
