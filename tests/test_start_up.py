"""A command imports only what it uses. One annotation or one call can undo a `lazy import` unnoticed."""

import subprocess
import sys

import pytest

from tests.support import RECORDER, write_files


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"typer", "pydantic", "sqlite3"}),
        (["list"], {"urllib.request", "rich.console", "sqlite_utils", "recorder.running"}),
        (["run", "task", "-a", "nop", "--no-sandbox"], {"recorder.traffic", "httpx", "distributed", "genai_prices"}),
    ],
)
def test_a_command_imports_only_what_it_uses(arguments, unwanted, tmp_path):
    write_files(tmp_path, {"task/instruction.md": "Go.", "task/task.toml": '[[checks]]\nname = "ran"\nrun = "true"'})
    command = [sys.executable, "-X", "importtime", RECORDER, *arguments]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "recorder.cli" in imported
    assert imported & unwanted == set()
