"""`verifier`: a Harbor or Terminal-Bench task's own tests, in the session's restored container."""

from statistics import fmean

from recorder.model.environment import Verifier
from recorder.model.score import Score
from recorder.model.task import Check
from recorder.scoring.checks.kind import CannotRun, Kind, digest
from recorder.scoring.kit import Kit
from recorder.scoring.work import Work
lazy from recorder.scoring.checks.rewards import described
lazy from recorder.scoring.checks.verifying import Unrepeatable, graded, inputs_of


def _runs(check: Check, work: Work) -> list[tuple[Verifier, Work]]:
    """Each verifier, with the session as it stood after that verifier's prompt."""
    assert check.verifier is not None
    session = work.whole
    if not (session.setting.sandbox == "container" and session.setting.outside_tree and work.turn):
        raise CannotRun("A verifier needs the container of a session made by `recorder run`, and this one has none.")
    last_turns = {turn.task_turn: turn for turn in session.turns if turn.n <= work.turn.n}
    return [
        (verifier, Work(work.store, session, work.task, last_turns[task_turn]))
        for task_turn, verifier in check.verifier.verifiers.items()
        if task_turn in last_turns
    ]


def _inputs(check: Check, work: Work, kit: Kit) -> str:
    return digest(check.verifier, [inputs_of(verifier, then, kit) for verifier, then in _runs(check, work)])


def _score(check: Check, work: Work, kit: Kit) -> Score:
    assert check.verifier is not None
    earlier = work.whole.scores.get(check.name)
    try:
        results = [
            graded(verifier, then, kit, bool(earlier and earlier.in_place)) for verifier, then in _runs(check, work)
        ]
    except Unrepeatable as why:
        assert earlier is not None
        return earlier.model_copy(update={"reason": str(why)})
    in_place = any(result.in_place for result in results)
    if (wanted := check.verifier.at_least) is not None:
        rewards = results[-1].rewards
        reached = all(name in rewards and rewards[name] >= least for name, least in wanted.items())
        return Score(
            value=reached, reason=f"Needed: {described(wanted)}. Got: {described(rewards)}.", in_place=in_place
        )
    values = [result.value for result in results]
    reason = results[0].reason if len(results) == 1 else f"The mean of {', '.join(f'{v:g}' for v in values)}."
    return Score(value=fmean(values), reason=reason, in_place=in_place)


KIND = Kind(_score, _inputs)
