"""Keep a running session's log and steps up to date in the store, for the viewer and in case of a kill."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from recorder.deriving import derive_session
from recorder.model.credentials import mask
from recorder.model.errors import RecorderError
from recorder.model.session import Session
from recorder.model.transcript import NativeLog, Transcript
from recorder.store import Store
from recorder.store.logs import save_log
lazy from recorder.agents.logs import parse_log

FOLLOW_EVERY_S = 0.4  # longer once the session is so long that this would take a tenth of a core


class Follower:
    def __init__(
        self, store: Store, session: Session, read_log: Callable[[], NativeLog], secrets: Sequence[bytes]
    ) -> None:
        self.transcript: Transcript | None = None  # with Unix times, as parsed
        self.log_changed_at = time.monotonic()
        self._store, self._session, self._read_log, self._secrets = store, session, read_log, secrets
        self._log: NativeLog = {}
        self._writes_seen = -1

    def update(self) -> None:
        log = self._read_log()
        grown = {name: mask(part, self._secrets) for name, part in log.items() if self._log.get(name) != part}
        if grown and (log_format := self._session.setting.log_format):
            save_log(self._store, self._session.id, grown)
            self._log, self.log_changed_at = log, time.monotonic()
            self.transcript = parse_log(log_format, log)
        derive_session(self._store, self._session)

    @contextmanager
    def in_background(self) -> Iterator[None]:
        """The session is the follower's to change until the block ends."""
        done = threading.Event()
        thread = threading.Thread(target=self._follow, args=[done], daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def _follow(self, done: threading.Event) -> None:
        pause = FOLLOW_EVERY_S
        while not done.wait(pause):
            began = time.thread_time()
            # A log may be caught half written, and a failing store is reported by the update after the end.
            with suppress(RecorderError, sqlite3.Error, OSError):
                if self._store.writes != self._writes_seen or self._read_log() != self._log:
                    self.update()
                    self._writes_seen = self._store.writes
            pause = max(FOLLOW_EVERY_S, 10 * (time.thread_time() - began))
