"""Run a verifier in a container, as Harbor does."""

from typing import NamedTuple

from recorder.model.environment import Verifier
from recorder.model.files import Tree
from recorder.sandbox.container.changes import memory_kills
from recorder.sandbox.container.image import files_under
from recorder.sandbox.container.place import ContainerPlace, run_script
from recorder.sandbox.container.variables import resolved
from recorder.sandbox.executing import execute

REWARD_FILES = ("reward.json", "reward.txt")  # the first wins
_LOGS = "/logs/verifier"
_OUTPUT = f"{_LOGS}/test-stdout.txt"
_KEPT_OUTPUT_BYTES = 2_000_000


class Findings(NamedTuple):
    output: bytes
    reward_file: str | None
    reward: bytes
    problem: str | None  # why we ended it
    out_of_memory: bool


def tests_of(verifier: Verifier, task_files: Tree) -> Tree:
    """What /tests holds."""
    tests: Tree = {}
    for source in verifier.sources:
        if entry := task_files.get(source):
            tests |= files_under(task_files, source) if entry.is_directory else {source.rpartition("/")[2]: entry}
    return tests


def run_verifier(place: ContainerPlace, verifier: Verifier, task_files: Tree) -> Findings:
    """Nothing of it is left for a later turn to read."""
    container, tests = place.container, tests_of(verifier, task_files)
    if script := tests.get(verifier.script):
        tests[verifier.script] = script._replace(mode=script.mode | 0o555)
    container.order(f"rm -rf {_LOGS}; mkdir -p {_LOGS}; chmod 777 {_LOGS}")
    place.put(tests, "/tests")
    kills_before = memory_kills(container)
    assert place.blueprint.image is not None
    line = run_script(f"/tests/{verifier.script}", in_bash=verifier.reads == "pytest")
    user = verifier.user or place.blueprint.image.user
    command = place.shell(f"{line} >{_OUTPUT} 2>&1", resolved(verifier.variables), user)
    result = execute(command, verifier.timeout_sec)
    output = container.order(_printing(_OUTPUT, f"tail -c {_KEPT_OUTPUT_BYTES}")).output + result.output
    answers = ((name, container.order(_printing(f"{_LOGS}/{name}", "cat"))) for name in REWARD_FILES)
    name, reward = next(((name, answer.output) for name, answer in answers if answer.code == 0), (None, b""))
    findings = Findings(output, name, reward, result.problem, memory_kills(container) > kills_before)
    container.order(f"rm -rf /tests {_LOGS}/*")
    return findings


def _printing(file: str, program: str) -> str:
    """Fails only if there is no such file. The shell does the job itself in an image that lacks the program."""
    by_shell = """while IFS= read -r line || [ -n "$line" ]; do printf '%s\\n' "$line"; done"""
    return f"[ -f {file} ] || exit 1\n{program} <{file} 2>/dev/null || {by_shell} <{file}\nexit 0"
