"""Starts the worker twice in an empty folder."""

import subprocess
import sys
import tempfile
from pathlib import Path

sys.tracebacklimit = 0
CONSOLE = ["INFO worker: started", "WARNING worker.db: slow query", "ERROR mailer: no mail server"]
AUDIT = ["DEBUG worker.audit: looked up customer 17", "WARNING worker.audit: charged customer 17 twice"]

with tempfile.TemporaryDirectory() as folder:
    for starts in (1, 2):
        done = subprocess.run([sys.executable, Path("worker.py").resolve()], cwd=folder, capture_output=True, text=True)
        console = done.stderr.splitlines()
        assert done.returncode == 0, f"The worker stops with {console[-1]}"
        assert console == CONSOLE, f"The console shows {console}"
        audit = Path(folder, "audit.log").read_text().splitlines()
        assert audit == AUDIT * starts, f"After start {starts}, audit.log holds {audit}"
print("Both logs are as the README says.")
