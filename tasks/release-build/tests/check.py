"""Builds a copy in a folder with a space in its name, then runs the archive with the checkout gone."""

import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

sys.tracebacklimit = 0


def run(*command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, f"{Path(command[1]).name} fails: {''.join(done.stderr.splitlines()[-1:])}"
    return done.stdout.strip()


with tempfile.TemporaryDirectory() as folder:
    checkout = Path(folder, "CI jobs", "greeter")
    shutil.copytree(".", checkout, ignore=shutil.ignore_patterns(".git", "dist"))
    package = checkout / "greeter"
    (package / "local_settings.py").write_text("KEY = 'mine'")
    (package / "retired.py").write_text("")
    run("sh", checkout / "build.sh")
    assert (checkout / "dist" / "greeter.pyz").exists(), "In a folder with a space in its name, dist/ gets no archive."
    (package / "retired.py").unlink()
    (package / "languages" / "de.txt").write_text("Hallo, {name}!")
    run("sh", checkout / "build.sh")
    archive = shutil.move(checkout / "dist" / "greeter.pyz", folder)
    shutil.rmtree(checkout)

    with zipfile.ZipFile(archive) as opened:
        names = " ".join(opened.namelist())
    assert "local_settings" not in names, "The archive holds a developer's local_settings.py."
    assert "retired" not in names, "The archive holds a module that was deleted after an earlier build."
    for language, expected in (("fr", "Bonjour, Ada !"), ("de", "Hallo, Ada!")):
        printed = run(sys.executable, archive, language, "Ada")
        assert printed == expected, f"In {language} it prints {printed!r}."
print("It builds, and the archive runs by itself.")
