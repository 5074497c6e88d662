"""Bring in sessions that were made elsewhere."""

from recorder.importing.paths import ImportResult, import_paths

__all__ = ["ImportResult", "import_paths"]
