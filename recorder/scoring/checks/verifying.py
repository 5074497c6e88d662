"""Get one verifier's rewards for one state of a session, and find out whose fault it is if there are none."""

from recorder.model.environment import Verifier
from recorder.model.errors import RecorderError
from recorder.model.files import Overlay, Tree
from recorder.model.session import Setting
from recorder.sandbox.container.layers import read_layer, setting_after
from recorder.sandbox.container.place import ContainerPlace, solving
from recorder.sandbox.container.sandbox import ContainerSandbox
from recorder.sandbox.container.variables import resolved
from recorder.sandbox.container.verifier import run_verifier, tests_of
from recorder.sandbox.executing import execute
from recorder.scoring.checks.kind import Broke, digest
from recorder.scoring.checks.rewards import (
    Graded,
    described,
    missing_tools,
    reward_value,
    rewards_in_file,
    rewards_in_summary,
)
from recorder.scoring.kit import Kit
from recorder.scoring.restored import last_lines
from recorder.scoring.work import Work


class Unrepeatable(Exception):
    """The restored container lacks what the live score rested on, so a lower score there would mean nothing."""


def inputs_of(verifier: Verifier, work: Work, kit: Kit) -> str:
    setting = _setting(work)
    tests = sorted(tests_of(verifier, _task_files(work, kit)).items())
    return digest(verifier, repr([tests, work.overlay]), setting.image, setting.start_tree, setting.outside_tree)


def graded(verifier: Verifier, work: Work, kit: Kit, was_in_place: bool) -> Graded:
    """Several checks may rest on one verifier, which runs once for them all."""
    key = ("verifier", work.whole.id, inputs_of(verifier, work, kit))
    result = kit.once(key, lambda: _Verification(verifier, work, kit).result(was_in_place))
    if isinstance(result, Exception):
        raise result
    return result


def _setting(work: Work) -> Setting:
    return setting_after(work.store, work.whole.setting, work.turn.n if work.turn else None)


def _task_files(work: Work, kit: Kit) -> Tree:
    assert work.task is not None
    return kit.tree(work.task.files)


def _value(result: Graded | Broke) -> float:
    return result.value if isinstance(result, Graded) else -1


class _Verification:
    def __init__(self, verifier: Verifier, work: Work, kit: Kit) -> None:
        sandbox = kit.sandbox(work.whole)
        assert isinstance(sandbox, ContainerSandbox)
        self.verifier, self.work, self.kit, self.sandbox = verifier, work, kit, sandbox
        self.setting, self.task_files = _setting(work), _task_files(work, kit)

    def result(self, was_in_place: bool) -> Graded | Broke | Unrepeatable:
        assert self.setting.outside_tree is not None
        result = self._restored(self.setting, self.work.overlay)
        unsaved = " and ".join(read_layer(self.work.store, self.setting.outside_tree).unsaved)
        live = self.sandbox.running
        if unsaved and _value(result) < 1:
            if live and live.setting.outside_tree == self.setting.outside_tree:
                live.stop_following()
                there = self._in(live)
                if isinstance(there, Graded) and there.value > _value(result):
                    note = f"Taken in the agent's own container, as it needs {unsaved}. A rescore cannot repeat it."
                    return Graded(there.rewards, f"{note}\n{there.reason}", in_place=True)
            elif was_in_place:
                return Unrepeatable(f"A rescore cannot repeat this without {unsaved}, so the live score stands.")
            elif isinstance(result, Graded):
                result = result._replace(reason=f"{result.reason}\nThe restored container lacks {unsaved}.")
        return result if isinstance(result, Graded) else self._blame(result)

    def _restored(self, setting: Setting, overlay: Overlay, *, control: bool = False) -> Graded | Broke:
        try:
            with self.sandbox.restore(setting, overlay) as place:
                place.open(self.verifier.network or (control and place.environment.network))
                place.wait_until_healthy(place.environment.healthcheck)
                if control:
                    self._play_stages(place)
                return self._in(place)
        except RecorderError as error:
            if not self.sandbox.running:  # a rescore that cannot start a container must not replace a score
                raise
            return Broke(str(error))

    def _in(self, place: ContainerPlace) -> Graded | Broke:
        try:
            found = run_verifier(place, self.verifier, self.task_files)
        except RecorderError as error:
            return Broke(str(error))
        output = self.kit.storable(found.output)
        try:
            if found.problem:
                raise Broke(found.problem)
            by_file = self.verifier.reads == "reward"
            rewards = rewards_in_file(found.reward_file, found.reward) if by_file else rewards_in_summary(output)
            if reward_value(rewards) >= 1 or not (found.out_of_memory or missing_tools(output)):
                return Graded(rewards, f"{described(rewards)}\n{last_lines(output)}".strip())
            what = "gave no verdict"
        except Broke as broke:
            what = str(broke)
        if found.out_of_memory:
            what = "was killed for lack of memory"
        elif words := missing_tools(output):
            what = f"could not install its tools ({words})"
        return Broke(f"The verifier {what}.\n{last_lines(output)}".strip())

    def _blame(self, broke: Broke) -> Graded | Broke:
        """One control run serves every session of a task."""
        assert self.work.task and self.work.turn
        environment = self.work.task.task.environment
        where = "the solution" if environment and environment.stages[0].solution else "the starting files"
        start = setting_after(self.work.store, self.setting, 0)
        key = digest(
            "control",
            self.verifier,
            self.work.task.files,
            start.image,
            start.start_tree,
            self.work.turn.task_turn,
        )
        if not self.kit.once(key, lambda: isinstance(self._restored(start, {}, control=True), Graded)):
            return Broke(f"{broke}\nIt gives no verdict on {where} either.")
        # The network may have been down for a moment, which is no more the agent's doing than a lasting fault.
        if missing_tools(str(broke)) and isinstance(again := self._restored(self.setting, self.work.overlay), Graded):
            return again
        return Graded({"reward": 0}, f"{broke}\nIt works on {where}, so the agent broke it.")

    def _play_stages(self, place: ContainerPlace) -> None:
        """As the oracle would, up to this turn."""
        assert self.work.task and self.work.turn
        task = self.work.task.task
        environment = task.environment or place.environment
        for task_turn, stage in enumerate(environment.stages[: self.work.turn.task_turn], 1):
            place.set_stage(stage, self.task_files)
            if stage.solution:
                place.put_solution(stage, self.task_files)
                execute(
                    place.shell(solving(stage), resolved(environment.solution_variables)), task.timeout_of(task_turn)
                )
