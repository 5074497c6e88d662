"""Import a large history on several cores."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from recorder.importing.common import NoSteps
from recorder.importing.conversations import NativeConversation
from recorder.importing.native import LogImporter
from recorder.model.errors import RecorderError
from recorder.model.session import Session
from recorder.store import Store
from recorder.store.scratch import scratch_store
from recorder.store.transfer import copy_sessions
lazy from recorder.store.pool import cores, process_pool

MAX_WORKERS = 4  # each holds one session in memory, and they write in turns
BATCH_BYTES = 6_000_000


def add_new_in_parallel(importer: LogImporter, conversations: list[NativeConversation]) -> Iterator[Session]:
    """Adds as many as it can, if they are enough to be worth it. Any that fail are left for the caller to explain."""
    # Whether a trajectory is our own export shows only once it is read, and a worker's store would not know.
    batches = _batches([each for each in conversations if each.log_format != "atif" and importer.is_new(each)])
    if len(batches) < 3 or (workers := min(cores(), MAX_WORKERS)) < 2:
        return
    with process_pool(importer.store, workers) as pool:
        for sessions in pool.map(partial(_add_batch, importer.store.path, importer.secrets), batches):
            yield from sessions


def _batches(conversations: list[NativeConversation]) -> list[list[NativeConversation]]:
    """The largest first, so that no worker is left with one at the end."""
    batches: list[list[NativeConversation]] = []
    size = BATCH_BYTES
    for conversation in sorted(conversations, key=lambda each: each.size, reverse=True):
        if size >= BATCH_BYTES:
            batches.append([])
            size = 0
        batches[-1].append(conversation)
        size += conversation.size
    return batches


def _add_batch(store_path: Path, secrets: list[bytes], batch: list[NativeConversation]) -> list[Session]:
    """Through a store of its own, so that the real one is locked only while finished rows are copied."""
    with Store(store_path) as store, scratch_store(store) as scratch:
        importer, sessions = LogImporter(scratch, secrets), {}
        for conversation in batch:
            with suppress(NoSteps, OSError, RecorderError):
                if session := importer.add(conversation):
                    sessions[session.id] = session.model_copy(update={"steps": []})
        return [sessions[id] for id in copy_sessions(scratch, store, list(sessions))]
