"""What a comparison finds. Contenders are referred to by label; rates are 0..1; unknown is None."""

from typing import Literal

from pydantic import Field

from recorder.model.base import Model

Interval = tuple[float, float]
Basis = Literal["outcome", "first_try"]  # first tries, where a contender cannot take a correction
TaskFlag = Literal["everyone_passes", "no_one_passes", "against_the_suite"]


class Rate(Model):
    passed: int
    failed: int
    errors: int = 0
    pass_rate: float | None  # passed / (passed + failed)


class RateWithInterval(Rate):
    ci: Interval | None  # 95%, about these tasks


class ContenderResult(RateWithInterval):
    """One contender on the ranked tasks that are not held out."""

    label: str  # unique in its comparison
    agent: str
    model: str | None
    scripted: bool
    agent_config: str | None
    agent_versions: list[str]
    correctable: bool
    sessions: int  # passed + failed + errors + unscored
    unscored: int
    retried: int  # the errors that were tried again
    error_causes: dict[str, int]
    tasks: int  # with a verdict
    ci_similar_tasks: Interval | None  # 95%, clustered by task; needs two tasks
    first_try_rate: float | None
    k: int | None
    pass_at_k: float | None  # at least one of k attempts passes
    pass_hat_k: float | None  # all k do
    mean_corrections: float | None
    scope_creep_rate: float | None  # of the sessions with a scope check, those that changed lines outside it
    mean_out_of_scope_lines: float | None
    tool_calls: int
    tool_reliability: float | None  # the share of tool calls that worked
    median_s: float | None
    p90_s: float | None
    mean_cost_usd: float | None
    cost_per_pass_usd: float | None
    total_cost_usd: float | None  # all that was spent: errors, held-out and unranked tasks too
    checks: dict[str, Rate]
    held_out: RateWithInterval | None


class Difference(Model):
    """`a` minus `b` on the tasks where both have a verdict. Each task weighs the same."""

    a: str
    b: str
    basis: Basis
    shared_tasks: int
    difference: float | None = None
    ci: Interval | None = None  # about these tasks
    ci_similar_tasks: Interval | None = None
    confidence: float  # of each interval, raised so that all comparisons of its kind hold together at 95%
    verdict: Literal["different", "cannot_tell", "depends_on_errors", "no_shared_task"]
    winner: str | None = None
    difference_with_errors: float | None = None  # with errors counted as failures
    more_sessions: int | None = None  # for both together, to have a good chance of showing a gap of `gap_sought`
    gap_sought: float | None = None
    sentence: str = ""  # the verdict in words


class Effect(Difference):
    """Two agents with the model held the same, or two models with the agent held the same."""

    of: Literal["agent", "model"]
    within: list[str]  # the models, or the agents, that both ran with


class Cell(Rate):
    sessions: list[str]  # IDs, oldest first
    median_s: float | None
    mean_cost_usd: float | None


class TaskResult(Model):
    label: str  # the name, with its version where several are shown
    task: str
    tags: list[str]
    held_out: bool
    ranked: bool
    cells: dict[str, Cell]  # by contender
    flag: TaskFlag | None = None


class TagResult(Model):
    tag: str
    tasks: int
    cells: dict[str, Rate]


class SlowestTask(Model):
    """However many jobs run at once, a batch takes as long as its longest session."""

    task: str
    contender: str
    session: str
    duration_s: float


class Strength(Model):
    contender: str
    votes: int
    group: int  # strengths can be compared only within a group, which votes connect
    strength: float  # Bradley-Terry, in log odds; a group's mean is 0
    ci: Interval
    preference: float  # the chance of being preferred to its group's average contender
    preference_ci: Interval


class Disagreement(Model):
    preferred: str  # by the votes
    passes_more: str
    clear: bool  # neither the votes' order nor the checks' could well be chance
    sentence: str


class Upset(Model):
    """A vote for a session that failed over one that passed."""

    task: str
    preferred: str
    passed: str


class Taste(Model):
    votes: int
    ranking: list[Strength]
    disagreements: list[Disagreement]
    upsets: list[Upset]


class TaskChange(Model):
    task: str
    held_out: bool
    before: Rate
    after: Rate
    clear: bool  # more than chance explains, allowing for the number of tasks
    before_session: str  # the two to open side by side
    after_session: str


class Change(Model):
    """A candidate set against its baseline. Differences are the candidate minus the baseline."""

    baseline: str
    candidate: str
    candidate_agent: str
    difference: Difference
    held_out: Difference | None
    fixed: list[TaskChange]
    broke: list[TaskChange]
    untested: list[str]  # tasks on which only the baseline has a verdict
    regression: bool
    overfitting: Literal["likely", "possible"] | None
    sentences: list[str]  # the verdict in words


class Comparison(Model):
    headline: str  # the answer, in a sentence or two
    winner: str | None = None  # clearly ahead of every other contender
    contenders: list[ContenderResult] = Field(default_factory=list)
    pairs: list[Difference] = Field(default_factory=list)
    effects: list[Effect] = Field(default_factory=list)
    tasks: list[TaskResult] = Field(default_factory=list)
    tags: list[TagResult] = Field(default_factory=list)
    slowest: SlowestTask | None = None
    taste: Taste | None = None
    changes: list[Change] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)  # what was left out or kept apart, and why
