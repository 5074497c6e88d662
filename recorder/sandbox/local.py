"""What the sandboxes that run this machine's own programs share: workspaces in folders that are used again."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from recorder.model.command import Command, Exit
from recorder.model.files import Overlay
from recorder.model.scratch import scratch_folder
from recorder.model.session import Setting
from recorder.sandbox.sandbox import Access
from recorder.store import Store
from recorder.store.trees import ENTRIES_PER_PAGE, tree_pages
from recorder.workspace.reusable import ReusableFolder
from recorder.workspace.snapshots import Snapshots

KEPT_FOLDERS = 6
MANY_FILES = 2000


@dataclass
class LocalPlace:
    sandbox: LocalSandbox
    setting: Setting
    files: ReusableFolder

    @property
    def folder(self) -> Path:
        return self.files.root

    @property
    def cwd(self) -> Path:
        return self.sandbox.cwd(self)

    def command(self, argv: Sequence[str], env: Mapping[str, str], access: Access) -> Command:
        # Some CLIs believe PWD over their real working folder.
        return self.sandbox.command(self, argv, {**env, "PWD": str(self.cwd)}, access)

    def snapshots(self, secrets: Sequence[bytes]) -> Snapshots:
        return Snapshots(self.sandbox.store, self.folder, dict(self.files.base), self.files.known_signatures(), secrets)

    def finish_turn(self, setting: Setting, ended: Exit) -> Exit:
        """Nothing outside the workspace is evidence here."""
        return ended


class LocalSandbox(ABC):
    name: str

    def __init__(self, store: Store) -> None:
        self.store = store
        self._idle: list[tuple[tuple[str, str], ReusableFolder, ExitStack]] = []  # the longest unused first

    @abstractmethod
    def cwd(self, place: LocalPlace) -> Path: ...

    @abstractmethod
    def command(self, place: LocalPlace, argv: Sequence[str], env: Mapping[str, str], access: Access) -> Command: ...

    @contextmanager
    def start(self, setting: Setting) -> Iterator[LocalPlace]:
        with self._folder("agent", setting, {}) as files:
            yield LocalPlace(self, setting, files)

    @contextmanager
    def restore(self, setting: Setting, overlay: Overlay) -> Iterator[LocalPlace]:
        with self._folder("check", setting, overlay) as files:
            yield LocalPlace(self, setting, files)

    @contextmanager
    def _folder(self, use: str, setting: Setting, overlay: Overlay) -> Iterator[ReusableFolder]:
        assert setting.start_tree is not None
        key = (use, setting.start_tree)
        if kept := next((idle for idle in self._idle if idle[0] == key), None):
            self._idle.remove(kept)
            _, files, cleanup = kept
        else:
            cleanup = ExitStack()
            large = len(tree_pages(self.store, setting.start_tree)) * ENTRIES_PER_PAGE > MANY_FILES
            root = cleanup.enter_context(scratch_folder(large=large)) / "workspace"
            files = ReusableFolder(self.store, setting.start_tree, root)
            cleanup.callback(files.close)
        with cleanup:  # after a failure the folder's state is unknown, so it goes
            files.reset(overlay)
            yield files
            self._idle.append((key, files, cleanup.pop_all()))
        if len(self._idle) > KEPT_FOLDERS:
            self._idle.pop(0)[2].close()

    def close(self) -> None:
        while self._idle:
            self._idle.pop()[2].close()
