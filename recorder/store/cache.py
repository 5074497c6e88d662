"""What can be worked out again, kept to save time."""

from recorder.store.blobs import compress, decompress
from recorder.store.database import Store


def read_cached(store: Store, key: str) -> bytes | None:
    row = store.db.execute("SELECT data FROM cache WHERE key = ?", (key,)).fetchone()
    return decompress(row[0]) if row else None


def write_cached(store: Store, key: str, data: bytes) -> None:
    packed = compress(data)
    with store.writing() as db:
        db.execute("INSERT OR REPLACE INTO cache VALUES (?, ?)", (key, packed))
