"""Steps, diffs, usage and measures, as functions of the stored evidence."""

from recorder.deriving.session import derive_session

__all__ = ["derive_session"]
