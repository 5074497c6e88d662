"""Part of a store as bytes, to send to another machine of the same user. Nothing in it is redacted."""

from collections.abc import Callable, Iterable, Sequence, Set

from recorder.model.scratch import scratch_folder
from recorder.store import Store
from recorder.store.parcel import merge_parcel
from recorder.store.transfer import copy_blobs, copy_sessions


def parcel_of_blobs(store: Store, hashes: Iterable[str]) -> bytes:
    return _parcel(lambda parcel: copy_blobs(store, parcel, hashes))


def parcel_of_sessions(store: Store, session_ids: Sequence[str], held: Set[str]) -> bytes:
    """Without the blobs that the receiver holds."""
    return _parcel(lambda parcel: copy_sessions(store, parcel, session_ids, held=held))


def receive_parcel(store: Store, data: bytes) -> None:
    with scratch_folder() as folder:
        (folder / "parcel.db").write_bytes(data)
        with Store(folder / "parcel.db") as parcel:
            merge_parcel(parcel, store)


def _parcel(fill: Callable[[Store], object]) -> bytes:
    with scratch_folder() as folder:
        with Store(folder / "parcel.db") as parcel:
            fill(parcel)
        return (folder / "parcel.db").read_bytes()
