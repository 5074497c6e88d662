"""What blind votes say, and where that is not what the checks say."""

import math
from collections import Counter, defaultdict
from typing import NamedTuple

from recorder.analysis.bradley_terry import fit, gap_in_errors
from recorder.analysis.distributions import critical_z, logistic
from recorder.analysis.grouping import Field
from recorder.analysis.intervals import ALPHA
from recorder.analysis.result import Difference, Disagreement, Strength, Taste, Upset
from recorder.model.score import Rating


class _Side(NamedTuple):
    session: str
    contender: str
    task: str
    outcome: str | None


class _Vote(NamedTuple):
    preferred: _Side
    other: _Side
    tie: bool

    @property
    def sessions(self) -> frozenset[str]:
        return frozenset((self.preferred.session, self.other.session))


def taste(ratings: list[Rating], field: Field, pairs: list[Difference]) -> Taste | None:
    votes = _votes(ratings, field) if ratings else []
    if not votes:
        return None
    wins = _wins(votes)
    counts = Counter(side.contender for vote in votes for side in (vote.preferred, vote.other))
    ranking, disagreements = [], []
    for number, group in enumerate(_connected(list(wins)), 1):
        place = {label: i for i, label in enumerate(group)}
        strengths, covariance = fit(len(group), {(place[a], place[b]): n for (a, b), n in wins.items() if a in place})
        for i in sorted(place.values(), key=lambda i: -strengths[i]):
            ranking.append(_strength(group[i], counts[group[i]], number, strengths[i], covariance[i][i]))
        for pair in pairs:
            if pair.difference and pair.a in place and pair.b in place:
                lead = gap_in_errors(place[pair.a], place[pair.b], strengths, covariance)
                if abs(lead) > 1e-6 and lead * pair.difference < 0:
                    disagreements.append(_disagreement(pair, lead))
    upsets = {
        vote.sessions: Upset(task=vote.other.task, preferred=vote.preferred.session, passed=vote.other.session)
        for vote in votes
        if not vote.tie and (vote.preferred.outcome, vote.other.outcome) == ("failed", "passed")
    }
    return Taste(votes=len(votes), ranking=ranking, disagreements=disagreements, upsets=list(upsets.values()))


def _votes(ratings: list[Rating], field: Field) -> list[_Vote]:
    """Between two contenders on one ranked task. A person who votes on the same two sessions again changes that vote."""
    sides = {
        result.id: _Side(result.id, entry.label, task, result.outcome)
        for entry in field.entries
        for task, attempts in entry.on(field.main + field.held_out).items()
        for result in attempts.results
        if result.outcome != "error"
    }
    latest = {}
    for rating in ratings:
        first, second = sides.get(rating.session_id), sides.get(rating.other_id or "")
        if first and second and first.contender != second.contender and first.task == second.task:
            vote = _Vote(first, second, rating.verdict == "tie")
            latest[rating.rater, vote.sessions] = vote
    return list(latest.values())


def _wins(votes: list[_Vote]) -> dict[tuple[str, str], float]:
    """All votes on the same two sessions add up to one: they are one look at the contenders, however many look."""
    voters = Counter(vote.sessions for vote in votes)
    wins: defaultdict[tuple[str, str], float] = defaultdict(float)
    for vote in votes:
        share = 0.5 if vote.tie else 1.0
        wins[vote.preferred.contender, vote.other.contender] += share / voters[vote.sessions]
        wins[vote.other.contender, vote.preferred.contender] += (1 - share) / voters[vote.sessions]
    return wins


def _connected(links: list[tuple[str, str]]) -> list[list[str]]:
    groups: list[set[str]] = []
    for link in links:
        joined = set(link).union(*(group for group in groups if not group.isdisjoint(link)))
        groups = [*(group for group in groups if group.isdisjoint(link)), joined]
    return sorted(map(sorted, groups), key=lambda group: (-len(group), group))


def _strength(contender: str, votes: int, group: int, strength: float, variance: float) -> Strength:
    margin = critical_z(ALPHA) * math.sqrt(variance)
    return Strength(
        contender=contender,
        votes=votes,
        group=group,
        strength=strength,
        ci=(strength - margin, strength + margin),
        preference=logistic(strength),
        preference_ci=(logistic(strength - margin), logistic(strength + margin)),
    )


def _disagreement(pair: Difference, lead: float) -> Disagreement:
    preferred, passes_more = (pair.a, pair.b) if lead > 0 else (pair.b, pair.a)
    clear = pair.verdict == "different" and abs(lead) > critical_z(1 - pair.confidence)
    sentence = f"Votes favour {preferred}, but {passes_more} passes more often."
    sentence += " The checks may miss something that you care about." if clear else " This may be chance."
    return Disagreement(preferred=preferred, passes_more=passes_more, clear=clear, sentence=sentence)
