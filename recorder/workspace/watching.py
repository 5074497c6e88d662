"""Record a workspace's changes as they happen."""

import os
import select
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from recorder.model.errors import RecorderError
from recorder.model.files import Change
from recorder.store.changes import append_changes
from recorder.workspace.notifications import Notifications
from recorder.workspace.snapshots import Difference, Snapshots

SCAN_EVERY_S = 0.02  # without notifications; longer on a tree that takes long to scan


class WorkspaceWatcher:
    """If the store fails, the agent carries on unrecorded and `problem` says why."""

    def __init__(self, snapshots: Snapshots, session_id: str, started_at: float) -> None:
        self.turn = 0
        self._by_person = False
        self.problem: str | None = None
        self._snapshots, self._session_id, self._started_at = snapshots, session_id, started_at
        self._notifications = Notifications(snapshots.root)
        self._busy = threading.Lock()
        self._stop_reader, self._stop_writer = os.pipe()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        snapshots.before_listing = self._notifications.watch

    def catch_up(self, *, thorough: bool = True) -> None:
        """Store all that has changed so far. Only a thorough look finds what notifications are blind to."""
        with self._busy:
            if self.problem:
                return
            try:
                self._store(self._differences(thorough))
            except (RecorderError, sqlite3.Error) as error:
                self.problem = f"The record of file changes ends early. {error}"

    @contextmanager
    def persons_edits(self, turn: int) -> Iterator[None]:
        """What changes within the block, before that turn, is not the agent's work."""
        self.turn, self._by_person = turn, True
        yield
        self.catch_up()
        self._by_person = False

    def notes(self) -> list[str]:
        return self._snapshots.notes() + ([self.problem] if self.problem else [])

    def _differences(self, thorough: bool) -> list[Difference]:
        snapshots, touched = self._snapshots, self._notifications.drain()
        if touched is None or thorough:
            return snapshots.scan()
        in_doubt = snapshots.inside(touched.folders & snapshots.tree.keys())
        return snapshots.look_at([*touched.paths, *in_doubt], touched.folders.union(in_doubt))

    def _store(self, differences: list[Difference]) -> None:
        if differences:
            differences.sort(key=lambda difference: difference.at)
            changes = [
                Change(max(d.at - self._started_at, 0), self.turn, d.path, d.before, d.after, by_person=self._by_person)
                for d in differences
            ]
            append_changes(self._snapshots.store, self._session_id, changes)

    def _watch(self) -> None:
        # The program need not wait for this: what it changes meanwhile is found by the scan that follows.
        with self._busy:
            self._notifications.watch("")
            for path, (_, blob) in self._snapshots.tree.items():
                if not blob:
                    self._notifications.watch(path)
        thorough = True
        while not self.problem:
            began = time.monotonic()
            self.catch_up(thorough=thorough)
            thorough = False
            if self._notifications.reliable:
                ready = select.select([self._stop_reader, self._notifications.fileno()], [], [])[0]
            else:
                ready = select.select([self._stop_reader], [], [], max(SCAN_EVERY_S, 4 * (time.monotonic() - began)))[0]
            if self._stop_reader in ready:
                return

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        os.write(self._stop_writer, b".")
        self._thread.join()
        self.catch_up()
        self._notifications.close()
        os.close(self._stop_reader)
        os.close(self._stop_writer)
