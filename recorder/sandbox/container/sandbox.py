"""Start and restore the containers of a task, and prepare its image."""

import json
import logging
import posixpath
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace

from recorder.model.errors import RecorderError
from recorder.model.files import Overlay, Tree
from recorder.model.scratch import scratch_folder
from recorder.model.session import Setting
from recorder.model.task import Task
from recorder.sandbox.container.agent import AgentContainer
from recorder.sandbox.container.blueprint import Blueprint
from recorder.sandbox.container.changes import ContainerSnapshots
from recorder.sandbox.container.engine import find_engine
from recorder.sandbox.container.files import is_pipe
from recorder.sandbox.container.image import Image, files_under, image_for, local_image
from recorder.sandbox.container.layers import with_layer
from recorder.sandbox.container.place import ContainerPlace
from recorder.sandbox.container.shell import Container
from recorder.store import Store
from recorder.store.blobs import has_blob, read_blob
from recorder.store.cache import read_cached, write_cached
from recorder.store.trees import read_tree, write_tree

MOST_LEAVING = 2  # a session's own and its verifier's
_log = logging.getLogger(__name__)


class ContainerSandbox:
    name = "container"

    def __init__(self, store: Store) -> None:
        self.running: AgentContainer | None = None  # the agent's own, for as long as its session lasts
        self._store = store
        self._blueprints: dict[tuple[str | None, ...], Blueprint] = {}
        self._leaving: list[threading.Thread] = []

    @contextmanager
    def start(self, setting: Setting) -> Iterator[AgentContainer]:
        blueprint = self._blueprint(setting)
        with self._place(AgentContainer, blueprint, setting, {}) as place, blueprint.with_spare():
            setting.image = blueprint.image.id if blueprint.image else setting.image
            self.running = place
            try:
                yield place
            finally:
                self.running = None

    @contextmanager
    def restore(self, setting: Setting, overlay: Overlay) -> Iterator[ContainerPlace]:
        """With the last layer of the setting: pass `setting_after` for an earlier state."""
        blueprint = self._blueprint(setting)
        if blueprint.problem:
            raise RecorderError(blueprint.problem)
        with self._place(ContainerPlace, blueprint, setting, overlay) as place:
            yield place

    @contextmanager
    def _place[P: ContainerPlace](
        self, kind: type[P], blueprint: Blueprint, setting: Setting, overlay: Overlay
    ) -> Iterator[P]:
        """The engine takes a while to remove a container, and the next one need not wait for that."""
        with ExitStack() as resources:
            scratch = resources.enter_context(scratch_folder())
            yield resources.enter_context(closing(kind(blueprint, setting, overlay, scratch)))
            self._wait_for_removals(keep=MOST_LEAVING - 1)
            self._leaving.append(threading.Thread(target=resources.pop_all().close))
            self._leaving[-1].start()

    def _wait_for_removals(self, keep: int) -> None:
        while len(self._leaving) > keep:
            self._leaving.pop(0).join()

    def close(self) -> None:
        self._wait_for_removals(keep=0)
        self._blueprints.clear()

    def _blueprint(self, setting: Setting) -> Blueprint:
        key = (setting.image, setting.task_spec, setting.task_files)
        if key not in self._blueprints:
            if not (setting.task_spec and setting.task_files):
                raise RecorderError("The session came without its task. Ask for it to be shared with --with-workspace.")
            task = Task.model_validate_json(read_blob(self._store, setting.task_spec))
            assert task.environment is not None
            files = read_tree(self._store, setting.task_files)
            gradings = (check.verifier for check in task.checks if check.verifier)
            network = next((verifier.network for each in gradings for verifier in each.verifiers.values()), None)
            blueprint = Blueprint(
                self._store, find_engine(), task.environment, files, None, setting.image_problem, network
            )
            try:
                if setting.image:
                    blueprint = replace(blueprint, image=self._image(setting.image, task, files))
            except RecorderError as error:
                blueprint = replace(blueprint, problem=str(error))
            self._blueprints[key] = blueprint
        return self._blueprints[key]

    def _image(self, digest: str, task: Task, files: Tree) -> Image:
        """On another machine, or once it has been pruned, it is made again from the stored task."""
        assert task.environment is not None
        engine = find_engine()
        image = local_image(engine, digest) or image_for(engine, self._store, task.name, task.environment, files)
        if image.id != digest:
            _log.warning("The image %.19s of %s is not here, so %.19s stands in.", digest, task.name, image.id)
        return image


def prepare_container(store: Store, task: Task, setting: Setting) -> Tree:
    """Note the task's image in the setting, and return the files of its working folder.

    An image that cannot be had costs only its own task's sessions, each of which ends as an error.
    """
    assert task.environment is not None and setting.task_files is not None
    engine, environment = find_engine(), task.environment
    try:
        image = image_for(engine, store, task.name, environment, read_tree(store, setting.task_files))
        setting.workdir = "/" + posixpath.normpath(posixpath.join(image.workdir, environment.workdir or "")).lstrip("/")
        user = environment.user or image.user
        key = f"image {image.id} {setting.workdir} {user}"
        trees = json.loads(read_cached(store, key) or "[]")
        if not (trees and all(has_blob(store, tree) for tree in trees)):
            trees = _survey(store, image, setting.workdir, user)
            write_cached(store, key, json.dumps(trees).encode())
    except RecorderError as error:
        setting.image_problem = str(error)
        return {}
    setting.image, (start_tree, setting.outside_tree) = image.id, trees
    return read_tree(store, start_tree)


def _survey(store: Store, image: Image, workdir: str, user: str) -> list[str]:
    """The tree of the working folder, and the first layer."""
    inside = workdir[1:]
    with scratch_folder() as unused, closing(Container(find_engine(), image.id, ["--network=none"])) as container:
        layer = ContainerSnapshots(store, unused).take(container, [], [inside] if inside else [])
        accounts = container.order('while read -r line; do echo "$line"; done </etc/passwd').output
    files = layer.files
    if inside in files and not files[inside].is_directory:
        raise RecorderError(f"The working folder {workdir} is a link or a file. Name a real folder as WORKDIR.")
    name = user.partition(":")[0]
    rows = [line.split(":") for line in accounts.decode(errors="replace").splitlines()]
    home = next(
        (row[5] for row in rows if len(row) > 5 and name in (row[0], row[2])), "/root" if name == "root" else "/"
    )
    layer.home = image.variables.get("HOME", home)
    tree = {path: entry for path, entry in files_under(files, inside).items() if not is_pipe(entry)}
    layer.files = {path: entry for path, entry in files.items() if path == inside or is_pipe(entry)}
    return [write_tree(store, tree), with_layer(store, None, layer)]
