"""The one SQLite file. No other package holds SQL."""

from recorder.store.database import Store

__all__ = ["Store"]
