"""Run a check in a session's restored workspace and, if it breaks there, find out whose fault that is."""

import os
import shutil
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from recorder.model.files import Overlay
from recorder.model.score import Score
from recorder.model.scratch import remove_path
from recorder.model.task import Check, solution_scripts
from recorder.sandbox.executing import Result, execute
from recorder.sandbox.sandbox import Access, Place
from recorder.scoring.borrowing import ignored_files_of, lacks_ignored_files, with_room_in
from recorder.scoring.checks.kind import Broke, CannotRun, digest
from recorder.scoring.kit import Kit
from recorder.scoring.trust import NEEDS_TRUST
from recorder.scoring.work import Work

SETUP_TIMEOUT_S = 1800
REASON_LINES, REASON_CHARACTERS = 12, 1500


@dataclass
class Restored:
    """One state of a workspace, ready for one check."""

    place: Place
    env: dict[str, str]
    access: Access
    task_folder: Path | None
    out: Path  # an empty folder that the check may write to; $FEEDBACK lies in it

    def run(self, argv: Sequence[str], timeout_s: float, readable: Sequence[Path] = ()) -> Result:
        return execute(self.place.command(argv, self.env, replace(self.access, readable=readable)), timeout_s)

    def written(self, name: str, limit: int) -> bytes | None:
        """A file in `out`. The agent's code has run, and may have put a link or a pipe in its place."""
        with suppress(OSError), open(os.open(self.out / name, os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                return file.read(limit)
        return None


def last_lines(text: str) -> str:
    return "\n".join(text.splitlines()[-REASON_LINES:])[-REASON_CHARACTERS:]


def workspace_inputs(check: Check, work: Work, kit: Kit) -> str | None:
    """None where the check also sees files that the store knows nothing about."""
    session, setting = work.whole, work.whole.setting
    if lacks_ignored_files(session) or setting.withheld or not setting.start_tree:
        return None
    return digest(
        check.model_dump(exclude={"name", "required", "correction", "after_turn"}, exclude_defaults=True),
        work.task and kit.task_files(work.task).version,
        [setting.start_tree, repr(work.overlay), setting.image, setting.outside_tree],
        [kit.sandbox(session, local=bool(check.python)).name, kit.tools_version],
    )


def score_restored(check: Check, work: Work, kit: Kit, run: Callable[[Restored], Score]) -> Score:
    """`run` raises Broke if it gets no verdict. If it gets one without the agent's work, the agent has failed."""
    if not work.whole.setting.start_tree:
        raise CannotRun("It needs the workspace, and the session's starting files are not in this store.")
    if work.whole.imported and not kit.options.trust:
        raise CannotRun(NEEDS_TRUST)
    try:
        with _restored(check, work, kit, work.overlay) as restored:
            score = run(restored)
    except Broke as broke:
        # One control serves every session of a task, unless the check also reads the session.
        setting, turn = work.whole.setting, work.turn and work.turn.task_turn
        own = work.whole.id if check.python or lacks_ignored_files(work.whole) else None
        key = ("control", check.model_dump_json(), work.task and work.task.files, setting.start_tree, turn, own)
        where, works = kit.once(key, lambda: _control(check, work, kit, run))
        if not works:
            raise Broke(f"{broke}\nIt gives no verdict on {where} either.") from None
        blame = "the fault is in the agent's work" if where == "the solution" else "the agent broke it"
        score = Score(value=0, reason=f"{broke}\nIt works on {where}, so {blame}.", feedback=broke.feedback)
    if (withheld := work.whole.setting.withheld) and not score.passed:
        score.reason = f"Taken without {', '.join(withheld[:5])}, which the bundle left out.\n{score.reason}"
    return score


def _control(check: Check, work: Work, kit: Kit, run: Callable[[Restored], Score]) -> tuple[str, bool]:
    where = "the starting files"
    try:
        if work.task and (solution := kit.task_files(work.task).solution):
            with _restored(check, work, kit, work.untouched) as restored:
                if _solve(restored, solution, work):
                    where = "the solution"
                    run(restored)
                    return where, True
        with _restored(check, work, kit, work.untouched) as restored:
            run(restored)
    except Broke:
        return where, False
    return where, True


def _solve(restored: Restored, solution: Path, work: Work) -> bool:
    """Runs the scripts that the oracle would, up to this turn. False if one fails."""
    assert work.task is not None
    task = work.task.task
    turns = range(1, (work.turn.task_turn if work.turn else len(task.prompts)) + 1)
    scripts = [next(filter(Path.is_file, map(solution.joinpath, solution_scripts(turn))), None) for turn in turns]
    shell = "bash" if shutil.which("bash") else "sh"
    return all(
        restored.run([shell, str(script)], task.timeout_sec, readable=[solution]).code == 0
        for script in scripts
        if script
    )


@contextmanager
def _restored(check: Check, work: Work, kit: Kit, overlay: Overlay) -> Iterator[Restored]:
    session, setup = work.whole, kit.options.setup
    in_place = lacks_ignored_files(session)
    if session.setting.withheld:
        setup = setup or (work.task.task.start.setup if work.task else None)
    lent = (
        kit.once(("lent", session.id), lambda: ignored_files_of(kit.store, session)) if in_place and not setup else {}
    )
    files = kit.task_files(work.task) if work.task else None
    out = kit.new_folder()
    env = {**kit.environment, "FEEDBACK": str(out / "feedback")}
    if files:
        files.reset()
        env["TESTS"] = str(files.folder / "tests")
    failure = None
    try:
        with kit.sandbox(session, local=bool(check.python)).restore(session.setting, overlay) as place:
            access = Access(
                network=check.network,
                writable=[out, files.folder] if files else [out],
                hidden=files.originals if files else [],
                borrowed=with_room_in(place.folder, lent),
            )
            restored = Restored(place, env, access, files.folder if files else None, out)
            try:
                if setup and (in_place or session.setting.withheld):
                    _set_up(restored, setup, kit)
                yield restored
            except Broke as broke:  # the workspace is sound, and too dear to throw away
                failure = broke
    finally:
        remove_path(out)
    if failure:
        raise failure


def _set_up(restored: Restored, setup: str, kit: Kit) -> None:
    result = replace(restored, access=replace(restored.access, network=True)).run(["sh", "-c", setup], SETUP_TIMEOUT_S)
    if result.code != 0:
        what = result.problem or f"exited with {result.code}"
        raise Broke(f"The setup command {what}.\n{last_lines(kit.storable(result.output))}".strip())
