"""The package that a CLI comes in: where its program is, and which version."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from recorder.model.folders import cache_folder


@dataclass(frozen=True)
class Package:
    registry: Literal["npm", "pypi"]
    name: str
    version: str  # of our pinned copy
    program: str
    finishing_script: str | None = None  # the one install script that it needs, relative to the package

    @property
    def folder(self) -> Path:
        """Of our pinned copy."""
        return cache_folder().absolute() / "agents" / f"{self.program}-{self.version}"

    @property
    def marker(self) -> Path:
        """Written last, so that an install that was cut short is never used."""
        return self.folder / "installed"

    @property
    def pinned_program(self) -> Path:
        return self.folder / ("node_modules/.bin" if self.registry == "npm" else "bin") / self.program

    def find_program(self) -> Path | None:
        if found := shutil.which(self.program):
            return Path(found).absolute()
        return self.pinned_program if self.marker.exists() else None

    def version_of(self, program: Path) -> str | None:
        """From the package's files, if there are any: these CLIs take seconds to start."""
        real = program.resolve()
        if program == self.pinned_program:
            return self.version
        for folder in real.parents:
            if folder.as_posix().endswith(f"/node_modules/{self.name}"):
                return str(json.loads((folder / "package.json").read_bytes())["version"])
        for record in real.parent.parent.glob(f"lib/*/site-packages/{self.name.replace('-', '_')}-*.dist-info"):
            return record.stem.partition("-")[2]
        return None


def bare_environment(home: str) -> dict[str, str]:
    """For starting a CLI outside a session: it gets no keys, and cannot touch the user's configuration."""
    return {"PATH": os.environ.get("PATH", os.defpath), "HOME": home, "TMPDIR": home}


def reported_version(program: Path) -> str | None:
    """Starts the program to ask it."""
    with tempfile.TemporaryDirectory() as home:
        try:
            done = subprocess.run(
                [program, "--version"],
                env=bare_environment(home),
                cwd=home,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=30,
            )
        except OSError, subprocess.TimeoutExpired:
            return None
    found = re.search(r"\d+\.\d+[\w.+-]*", done.stdout)
    return found[0] if found else None


def needs_node(program: Path) -> bool:
    with program.open("rb") as file:
        return file.readline(100).rstrip().endswith(b"env node")


def folders_to_run(program: Path) -> list[Path]:
    """Where a program lies, where a link to it leads, and the installation around it."""
    real = program.resolve()
    packages = [folder for folder in real.parents if folder.name == "node_modules"]
    folders = [program.parent, packages[-1] if packages else real.parent]
    for environment in {program.parent.parent, real.parent.parent}:
        if (environment / "pyvenv.cfg").is_file():
            folders += [environment, (environment / "bin" / "python").resolve().parent.parent]
    return folders
