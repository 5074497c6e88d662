"""Two agents with no model, which show that a task can be solved and that it does not solve itself."""

import shutil
from pathlib import Path

from recorder.agents.agent import Agent, Invocation, Launch
from recorder.model.errors import RecorderError
from recorder.model.task import solution_scripts


class Nop(Agent):
    name = "nop"

    def program(self) -> Path:
        return Path("/bin/sh")

    def invoke(self, launch: Launch) -> Invocation:
        return Invocation([str(launch.program), "-c", ":"])

    def resolve_model(self, model: str | None, workspace: Path | None) -> None:
        if model:
            raise RecorderError(f"The agent {self.name} uses no model. Name it alone: -a {self.name}")


class Oracle(Nop):
    name = "oracle"
    needs_solution = True

    def program(self) -> Path:
        return Path(shutil.which("bash") or "/bin/sh")

    def invoke(self, launch: Launch) -> Invocation:
        if launch.solution:
            for name in solution_scripts(launch.turn):
                if (launch.solution / name).is_file():
                    return Invocation([str(launch.program), str(launch.solution / name)])
            if any(launch.solution.glob("solve*.sh")):
                return super().invoke(launch)
        raise RecorderError("The task has no solution for the oracle to run. Write it as solution/solve.sh.")
