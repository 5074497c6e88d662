"""No confinement: commands run on the host, though still in a copy of the workspace."""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from recorder.model.command import Command
from recorder.sandbox.local import LocalPlace, LocalSandbox
from recorder.sandbox.sandbox import Access


class Host(LocalSandbox):
    name = "host"

    def cwd(self, place: LocalPlace) -> Path:
        return place.folder

    def command(self, place: LocalPlace, argv: Sequence[str], env: Mapping[str, str], access: Access) -> Command:
        for path, source in access.borrowed.items():  # copied, since nothing here could keep a link read-only
            target = place.folder / path
            if not os.path.lexists(target) and target.parent.resolve().is_relative_to(place.folder):
                target.parent.mkdir(parents=True, exist_ok=True)
                if source.is_dir():
                    shutil.copytree(source, target, symlinks=True)
                else:
                    shutil.copy2(source, target)
        if place.setting.source:
            env = _pointed_at_copy(env, place.setting.source, place.folder)
        return Command(argv, env, place.folder)


def _pointed_at_copy(env: Mapping[str, str], source: str, copy: Path) -> dict[str, str]:
    """The copy has another path, so an editable install would go on importing the original's code."""
    roots = []
    mention = re.compile(re.escape(source) + r"""(/[^'"\n]*)?(?=['"\n]|$)""")
    for packages in copy.glob("*/lib/python*/site-packages"):
        for file in (*packages.glob("*.pth"), *packages.glob("*.egg-link"), *packages.glob("__editable__*.py")):
            for inside in mention.findall(file.read_text(errors="replace")):
                named = Path(f"{copy}{inside}")
                roots.append(str(named.parent if file.suffix == ".py" else named))  # a finder names the package itself
    search_path = [*dict.fromkeys(roots), *filter(None, [env.get("PYTHONPATH")])]
    return {**env, "PYTHONPATH": os.pathsep.join(search_path)} if roots else dict(env)
