"""Where recorder keeps things on this machine."""

import os
from pathlib import Path

import platformdirs


def default_store() -> Path:
    return Path(os.environ.get("RECORDER_DB") or platformdirs.user_data_path("recorder") / "recorder.db")


def cache_folder() -> Path:
    return Path(os.environ.get("RECORDER_CACHE") or platformdirs.user_cache_path("recorder"))


def config_folder() -> Path:
    return platformdirs.user_config_path("recorder")


def builtin_tasks_folder() -> Path:
    """Inside the package when installed from a wheel, beside it in a checkout."""
    package = Path(__file__).resolve().parent.parent
    shipped = package / "builtin_tasks"
    return shipped if shipped.is_dir() else package.parent / "tasks"
