"""A CLI's build for Linux, where this machine's own cannot run in a container."""

import shlex
from contextlib import closing
from pathlib import Path

from recorder.agents.package import Package
from recorder.model.errors import RecorderError
from recorder.model.scratch import remove_path
from recorder.sandbox.container.engine import find_engine, log_tail
from recorder.sandbox.container.image import pulled_image
from recorder.sandbox.container.shell import Container, Mount

NODE_IMAGE = "node:26-bookworm-slim"
_PULL_TIMEOUT_S = 1800


def linux_build(package: Package) -> tuple[Path, dict[str, Path]]:
    """Its program and Node.js. They are installed once, by npm in a container, which picks the right platform."""
    folder = package.folder.with_name(f"{package.folder.name}-linux")
    if not (folder / "installed").exists():
        remove_path(folder)
        folder.mkdir(parents=True)
        engine = find_engine()
        image = pulled_image(engine, NODE_IMAGE, _PULL_TIMEOUT_S)
        steps = [
            f"npm install --prefix /build --ignore-scripts --no-audit --no-fund {shlex.quote(package.name)}@{package.version}",
            *(
                [f"node /build/node_modules/{package.name}/{package.finishing_script}"]
                if package.finishing_script
                else []
            ),
            'cp "$(command -v node)" /build/node',
        ]
        with closing(Container(engine, image.id, mounts=[Mount(folder, "/build", writable=True)])) as container:
            answer = container.order(" && ".join(steps))
        if answer.code:
            cause = log_tail(answer.output)
            raise RecorderError(f"Could not install {package.name} for Linux: {cause}. Check the network and retry.")
        (folder / "installed").touch()
    return folder / "node_modules" / ".bin" / package.program, {"node": folder / "node"}
