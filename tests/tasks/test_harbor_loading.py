"""What Harbor accepts in a task's folder is honoured, harmless to pass over, or refused by name."""

import pytest

from recorder.model.errors import RecorderError
from recorder.tasks.loading import load_task
from tests.containers.support import harbor_task

COLLECT = 'collect = [{ command = "pg_dump >/tmp/dump" }]\n'
STEP = {"task.toml": '[[steps]]\nname = "a"\n', "steps/a/instruction.md": "Go."}
COMPOSE = """
services:
  main:
    build:
      context: ${CONTEXT_DIR}
    image: ${MAIN_IMAGE_NAME}
    environment:
      DEBUG: true
    volumes:
      - ${HOST_VERIFIER_LOGS_PATH}:${ENV_VERIFIER_LOGS_PATH}
      - ${HOST_ARTIFACTS_PATH}:${ENV_ARTIFACTS_PATH}
    deploy:
      resources:
        limits:
          cpus: ${CPUS}
          memory: ${MEMORY}
"""


@pytest.mark.parametrize(
    ("files", "named"),
    [
        ({"task.toml": f"[verifier]\n{COLLECT}"}, "verifier.collect"),
        (STEP | {"task.toml": f"{STEP['task.toml']}verifier.{COLLECT}"}, "verifier.collect"),
        ({"trajectory.json": "{}"}, "trajectory.json"),
        (STEP | {"steps/a/trajectory.json": "{}"}, "trajectory.json"),
    ],
)
def test_what_would_change_the_result_is_refused(tmp_path, files, named):
    with pytest.raises(RecorderError, match=f"{named}.*does not support"):
        load_task(harbor_task(tmp_path, files))


def test_metadata_may_have_any_shape(tmp_path):
    spec = '[metadata]\ntags = "web, db"\ndescription = ["a"]\nheld_out = true\n'
    task = load_task(harbor_task(tmp_path, {"task.toml": spec}))
    assert (task.tags, task.description, task.held_out) == ([], "", True)


def test_a_compose_file_with_the_variables_that_harbor_sets(tmp_path):
    files = {"task.toml": "[environment]\ncpus = 2\nmemory_mb = 512\n", "environment/docker-compose.yaml": COMPOSE}
    found = load_task(harbor_task(tmp_path, files)).environment
    assert (found.image, found.cpus, found.memory_mb, found.variables) == (None, 2, 512, {"DEBUG": "true"})
