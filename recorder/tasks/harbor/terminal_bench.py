"""Read a task in the layout of Terminal-Bench 1."""

from pathlib import Path

from recorder.model.base import Model
from recorder.model.environment import Environment, Grading, Stage, Verifier
from recorder.model.errors import RecorderError
from recorder.model.task import Check, Task, Text
from recorder.tasks.harbor.compose import read_yaml, unsupported, with_compose_file
from recorder.tasks.harbor.layout import TASK_YAML
from recorder.tasks.harbor.task_file import Seconds

_TESTS, _SOLUTION = "run-tests.sh", "solution.sh"


class _TaskYaml(Model):
    instruction: Text
    tags: list[str] | None = None
    parser_name: str = "pytest"
    max_agent_timeout_sec: Seconds = 360
    max_test_timeout_sec: Seconds = 60
    run_tests_in_same_shell: bool = False


def load_terminal_bench(folder: Path) -> Task:
    file = read_yaml(folder / TASK_YAML, _TaskYaml)
    if file.parser_name != "pytest":
        raise unsupported(folder, f"the parser {file.parser_name!r}")
    if file.run_tests_in_same_shell:
        raise unsupported(folder, "its tests to run in the agent's own shell")
    stage = Stage(solution=_SOLUTION if (folder / _SOLUTION).is_file() else None)
    environment = with_compose_file(folder, Environment(context=".", stages=[stage], build_timeout_sec=3600))
    environment.variables["TEST_DIR"] = "/tests"
    for needed in [_TESTS, *([] if environment.image else [f"{environment.context}/{environment.dockerfile}"])]:
        if not (folder / needed).is_file():
            raise RecorderError(f"{folder} has a {TASK_YAML} but no {needed.removeprefix('./')}. Add it.")
    verifier = Verifier(script=_TESTS, sources=[_TESTS, "tests"], reads="pytest", timeout_sec=file.max_test_timeout_sec)
    return Task(
        name=folder.name,
        prompts=[file.instruction.strip()],
        checks=[Check(name="reward", verifier=Grading(verifiers={1: verifier}))],
        folder=folder,
        timeout_sec=file.max_agent_timeout_sec,
        tags=file.tags or [],
        environment=environment,
    )
