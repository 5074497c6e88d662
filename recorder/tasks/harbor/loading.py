"""Read a task that runs in a container: Harbor's folder, with or without the additions of our own format."""

import re
from collections.abc import Callable
from pathlib import Path

from recorder.model.environment import Environment, Grading, Stage, Verifier
from recorder.model.errors import RecorderError
from recorder.model.task import Check, Task, solution_scripts
from recorder.model.toml_file import read_text, read_toml
from recorder.tasks.harbor.compose import unsupported, with_compose_file
from recorder.tasks.harbor.layout import has_own_image, is_terminal_bench
from recorder.tasks.harbor.task_file import HarborFile, Phase, StepTable, VerifierTable
from recorder.tasks.harbor.terminal_bench import load_terminal_bench
from recorder.tasks.task_file import TaskFile

NO_TIMEOUT_S = 86_400  # Harbor sets none unless the task does
# Marks that let a benchmark be filtered out of training data. Harbor keeps them from the agent.
_CANARIES = re.compile(r"\A(?:[ \t]*(?:<!--.*canary.*-->|#.*canary.*)[ \t]*\n)+", re.IGNORECASE)

OwnTask = Callable[[Path, TaskFile, str], Task]  # what our own format makes of a folder, its file and its instruction


def load_container_task(folder: Path, own_task: OwnTask) -> Task:
    if is_terminal_bench(folder):
        return load_terminal_bench(folder)
    path = folder / "task.toml"
    file = read_toml(path, HarborFile) if path.exists() else HarborFile()
    _refuse_the_unsupported(folder, file)
    prompts = [_instruction(folder / "steps" / step.name) for step in file.steps] or [_instruction(folder)]
    task = own_task(folder, file, prompts[0])
    task.prompts += prompts[1:]
    task.environment = _environment(folder, file, len(task.prompts))
    verifiers = _step_checks(folder, file) if file.steps else _only_check(folder, file, len(task.prompts))
    if clash := {check.name for check in verifiers} & {check.name for check in task.checks}:
        raise RecorderError(f"{path}: the name {clash.pop()!r} is the verifier's. Give the check another.")
    task.checks = [*verifiers, *task.checks]
    if verifiers and "timeout_sec" not in file.agent.model_fields_set:
        task.timeout_sec = NO_TIMEOUT_S
    if task.start.folder is None and not has_own_image(folder) and any((folder / "environment").glob("*")):
        task.start.folder = folder / "environment"  # beside a ready image, Harbor copies it into the working folder
    return task


def _instruction(folder: Path) -> str:
    if not (instruction := _CANARIES.sub("", read_text(folder / "instruction.md")).strip()):
        raise RecorderError(f"{folder / 'instruction.md'} is empty. Write the prompt in it.")
    return instruction


def _refuse_the_unsupported(folder: Path, file: HarborFile) -> None:
    table = file.environment
    verifiers = [file.verifier, *(step.verifier for step in file.steps)]
    phases: list[Phase] = [file.agent, *verifiers, *(step.agent for step in file.steps)]
    first = folder / "steps" / file.steps[0].name if file.steps else folder
    needs = {
        "a GPU": table.gpus,
        "a TPU": table.tpu,
        "MCP servers": table.mcp_servers,
        "skills from its image (skills_dir)": table.skills_dir,
        f"a {table.os} container": table.os.lower() != "linux",
        "a network allowlist": "allowlist" in (table.network_mode, *(phase.network_mode for phase in phases)),
        "a separate container for its verifier": any(
            v.environment or v.environment_mode == "separate" for v in verifiers
        ),
        "commands run before its verifier (verifier.collect)": any(v.collect for v in verifiers),
        "an earlier conversation to start from (trajectory.json)": (first / "trajectory.json").is_file(),
        "another user or network for the agent in one step": any(
            step.agent.user not in (None, file.agent.user)
            or _network(file, step.agent, file.agent) != _network(file, file.agent)
            for step in file.steps
        ),
    }
    if needed := [what for what, asked in needs.items() if asked]:
        raise unsupported(folder, " and ".join(needed))
    if file.workspace.setup:
        raise RecorderError(
            f"{folder} runs in a container, so it takes no 'workspace.setup'. Put that in its Dockerfile."
        )
    if file.steps and (file.turns or file.max_corrections):
        raise RecorderError(f"{folder} has [[steps]], which go with neither [[turns]] nor corrections. Keep one.")
    if len({step.name for step in file.steps}) < len(file.steps):
        raise RecorderError(f"{folder} has two steps of one name. Give each its own.")


def _network(file: HarborFile, *phases: Phase) -> bool:
    """The first that says anything decides."""
    mode = next(filter(None, [*(phase.network_mode for phase in phases), file.environment.network_mode]), None)
    return mode == "public" if mode else file.environment.allow_internet


def _user(*phases: Phase) -> str | None:
    return next((str(phase.user) for phase in phases if phase.user is not None), None)


def _first_of(folder: Path, *paths: str) -> str | None:
    return next((path for path in paths if (folder / path).exists()), None)


def _environment(folder: Path, file: HarborFile, prompts: int) -> Environment:
    table = file.environment
    stages = [_stage(folder, step) for step in file.steps] or [
        Stage(solution=_first_of(folder, *(f"solution/{name}" for name in solution_scripts(turn))))
        for turn in range(1, prompts + 1)
    ]
    environment = Environment(
        image=table.docker_image,
        build_timeout_sec=table.build_timeout_sec,
        workdir=table.workdir,
        user=_user(file.agent),
        cpus=table.cpus,
        memory_mb=table.memory_mb or table.memory,
        network=_network(file, file.agent),
        variables=table.env,
        solution_variables=file.solution.env,
        healthcheck=table.healthcheck,
        stages=stages,
        new_conversations=len(file.steps) > 1,
    )
    environment = with_compose_file(folder, environment, main="main")
    if not (environment.image or (folder / environment.context / environment.dockerfile).is_file()):
        raise RecorderError(f"{folder} has no environment/Dockerfile. Write one, or name 'environment.docker_image'.")
    return environment


def _stage(folder: Path, step: StepTable) -> Stage:
    own = f"steps/{step.name}"
    return Stage(
        timeout_sec=step.agent.timeout_sec if "timeout_sec" in step.agent.model_fields_set else None,
        files=_first_of(folder, f"{own}/workdir"),
        healthcheck=step.healthcheck,
        solution=_first_of(folder, f"{own}/solution/solve.sh", "solution/solve.sh"),
    )


def _verifier(folder: Path, file: HarborFile, sources: list[str], own: VerifierTable) -> Verifier:
    if not _first_of(folder, *(f"{source}/test.sh" for source in sources)):
        raise RecorderError(f"{folder} has no {sources[-1]}/test.sh, so nothing would judge it. Write one.")
    return Verifier(
        sources=sources,
        variables=file.verifier.env | own.env,
        user=_user(own, file.verifier),
        network=_network(file, own, file.verifier),
        timeout_sec=(own if "timeout_sec" in own.model_fields_set else file.verifier).timeout_sec,
    )


def _only_check(folder: Path, file: HarborFile, last_turn: int) -> list[Check]:
    if file.checks and not (folder / "tests" / "test.sh").exists():
        return []
    verifier = _verifier(folder, file, ["tests"], file.verifier)
    return [Check(name="reward", verifier=Grading(verifiers={last_turn: verifier}))]


def _step_checks(folder: Path, file: HarborFile) -> list[Check]:
    """Each step's reward is reported. The outcome rests on their combination, and on any `min_reward`."""
    verifiers, checks = {}, []
    for turn, step in enumerate(file.steps, 1):
        verifiers[turn] = _verifier(folder, file, ["tests", f"steps/{step.name}/tests"], step.verifier)
        own = Grading(verifiers={turn: verifiers[turn]})
        checks.append(Check(name=f"reward/{step.name}", verifier=own, after_turn=turn, required=False))
        if step.min_reward is not None:
            at_least = step.min_reward if isinstance(step.min_reward, dict) else {"reward": step.min_reward}
            gate = own.model_copy(update={"at_least": at_least})
            checks.append(Check(name=f"min-reward/{step.name}", verifier=gate, after_turn=turn))
    combined = own if file.multi_step_reward_strategy == "final" else Grading(verifiers=verifiers)
    return [*checks, Check(name="reward", verifier=combined)]
