"""Build step: fetch the pinned asciinema-player from npm into the package. It is never committed."""

import subprocess
import tarfile
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PLAYER = "asciinema-player@3.19.0"
FILES = ("dist/bundle/asciinema-player.min.js", "dist/bundle/asciinema-player.css", "LICENSE")


class FetchPlayer(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        target = Path(self.root, "recorder/web/static/player")
        stamp = target / "VERSION"
        if stamp.exists() and stamp.read_text() == PLAYER:
            return
        with tempfile.TemporaryDirectory() as download:
            try:
                subprocess.run(["npm", "pack", PLAYER], cwd=download, check=True, capture_output=True)
            except OSError, subprocess.CalledProcessError:
                self.app.display_warning(f"npm could not fetch {PLAYER}; pages will have no terminal pane.")
                return
            target.mkdir(parents=True, exist_ok=True)
            with tarfile.open(next(Path(download).glob("*.tgz"))) as archive:
                for name in FILES:
                    member = archive.extractfile(f"package/{name}")
                    assert member is not None
                    (target / Path(name).name).write_bytes(member.read())
        stamp.write_text(PLAYER)
