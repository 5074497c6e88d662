"""Find, pull or build a task's image."""

import hashlib
import json
import logging
import os
from typing import NamedTuple

from recorder.model.command import Command
from recorder.model.environment import Environment
from recorder.model.errors import RecorderError
from recorder.model.files import Tree
from recorder.model.scratch import scratch_folder
from recorder.sandbox.container.engine import Engine, log_tail
from recorder.sandbox.executing import execute
from recorder.store import Store
from recorder.workspace.restore import write_entries

_log = logging.getLogger(__name__)


class Image(NamedTuple):
    id: str  # the digest of its configuration, which covers every layer
    user: str
    workdir: str
    variables: dict[str, str]
    entrypoint: list[str]
    volumes: list[str]


def local_image(engine: Engine, reference: str) -> Image | None:
    done = engine.attempt("image", "inspect", "--", reference)
    if done.returncode:
        return None
    found = json.loads(done.stdout)[0]
    config = found.get("Config") or {}
    return Image(
        id="sha256:" + found["Id"].removeprefix("sha256:"),
        user=config.get("User") or "root",
        workdir=config.get("WorkingDir") or "/",
        variables=dict(line.partition("=")[::2] for line in config.get("Env") or []),
        entrypoint=config.get("Entrypoint") or [],
        volumes=list(config.get("Volumes") or []),
    )


def files_under(tree: Tree, folder: str) -> Tree:
    """With paths relative to that folder; "." is the tree's own."""
    prefix = "" if folder == "." else f"{folder}/"
    return {path.removeprefix(prefix): entry for path, entry in tree.items() if path.startswith(prefix)}


def image_for(engine: Engine, store: Store, name: str, environment: Environment, task_files: Tree) -> Image:
    """A built image is tagged by the content of its context, so it is built once."""
    if environment.image:
        return pulled_image(engine, environment.image, environment.build_timeout_sec)
    context = files_under(task_files, environment.context)
    content = hashlib.sha256(repr([environment.dockerfile, sorted(context.items())]).encode(errors="backslashreplace"))
    tag = f"localhost/recorder-task:{content.hexdigest()[:24]}"
    if image := local_image(engine, tag):
        return image
    _log.warning("Building the image of %s.", name)
    with scratch_folder() as folder:
        write_entries(store, context, folder)
        # The OCI format has no place for SHELL, so podman would pass over that instruction.
        options = [*engine.limits, "--format=docker"] if engine.name == "podman" else []
        arguments = ["build", *options, "--force-rm", "--tag", tag, "--file", str(folder / environment.dockerfile)]
        problem = _problem(engine, [*arguments, str(folder)], environment.build_timeout_sec)
    if problem or not (image := local_image(engine, tag)):
        raise RecorderError(f"The image of {name} cannot be built: {problem}. Correct its {environment.dockerfile}.")
    return image


def pulled_image(engine: Engine, reference: str, timeout_s: float) -> Image:
    if image := local_image(engine, reference):
        return image
    _log.warning("Pulling %s.", reference)
    registry, slash, _ = reference.partition("/")
    names_registry = slash and ("." in registry or ":" in registry or registry == "localhost")
    full = reference if names_registry else f"docker.io/{reference}"  # as Docker assumes and podman does not
    problem = _problem(engine, ["pull", "--", full], timeout_s)
    if problem or not (image := local_image(engine, full)):
        raise RecorderError(f"The image {reference} cannot be pulled: {problem}. Check its name and the network.")
    return image


def _problem(engine: Engine, arguments: list[str], timeout_s: float) -> str | None:
    result = execute(Command([engine.program, *arguments], os.environ, contained=True), timeout_s)
    if result.problem:
        return f"{engine.name} {result.problem}, after: {log_tail(result.output)}"
    return log_tail(result.output) if result.code else None
