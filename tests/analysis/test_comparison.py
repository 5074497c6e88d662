from datetime import UTC, datetime

import pytest
from pytest import approx

from recorder.analysis.comparison import compare
from recorder.model.errors import RecorderError
from recorder.model.score import Rating, Score
from recorder.store.ratings import add_rating
from recorder.store.sessions import new_id
from tests.analysis.support import add, add_suite, scope
from tests.support import ROOT


def rows(comparison):
    return {row.label: row for row in comparison.contenders}


def test_a_contenders_figures(store):
    add(store, "a:m", "one", "pc", cost=1.0, duration_s=10, calls=(10, 1), scores=scope(6))
    add(store, "a:m", "two", "pf", cost=2.0, duration_s=30, calls=(10, 0), scores=scope(0))
    add(store, "a:m", "two", "e", cost=0.5, duration_s=900, calls=(3, 3))
    (row,) = compare(store).contenders
    assert (row.sessions, row.passed, row.failed, row.errors, row.error_causes) == (5, 3, 1, 1, {"rate_limit": 1})
    assert (row.pass_rate, row.first_try_rate, row.mean_corrections) == (0.75, 0.5, 0.25)
    assert (row.k, row.pass_at_k, row.pass_hat_k) == (2, 1, 0.5)
    assert (row.scope_creep_rate, row.mean_out_of_scope_lines, row.tool_reliability) == (0.5, 3, 0.95)
    assert (row.median_s, row.p90_s, row.cost_per_pass_usd, row.total_cost_usd) == (20, 30, 2, 6.5)
    assert row.checks["in-scope"].pass_rate == 0.5
    assert row.ci_similar_tasks[0] < row.ci[0] < 0.75 < row.ci[1]


def test_out_of_scope_lines_count_once_and_past_those_listed(store):
    three = scope(3)["in-scope"]
    add(store, "twice", "one", "p", scores={"narrow": three, "wide": three})
    add(store, "vast", "one", "p", scores={"narrow": three.model_copy(update={"flagged_total": 5000})})
    assert [row.mean_out_of_scope_lines for row in compare(store).contenders] == [3, 5000]


def test_unknown_is_not_zero(store):
    add(store, "a", "one", "pp", scores={"in-scope": Score(kind="scope")})
    add(store, "b", "one", "p", cost=3.0)
    add(store, "b", "one", "p")
    comparison = compare(store)
    a, b = comparison.contenders
    assert {a.cost_per_pass_usd, a.total_cost_usd, a.median_s, a.tool_reliability, a.scope_creep_rate} == {None}
    assert a.ci_similar_tasks is None
    assert b.cost_per_pass_usd == 3
    assert comparison.notes == ["The costs of b leave out 1 session of unknown cost."]


def test_one_task_with_repeats_gives_an_answer(store):
    add(store, "weak", "one", "fffff")
    add(store, "strong", "one", "ppppp")
    comparison = compare(store)
    assert comparison.winner == "strong"
    assert comparison.headline.startswith("strong passes more often than weak, by 100 points")


def test_few_sessions_name_no_winner_and_say_what_it_would_take(store):
    add(store, "a", "one", "pp")
    add(store, "b", "one", "ff")
    comparison = compare(store)
    assert (comparison.winner, comparison.pairs[0].verdict) == (None, "cannot_tell")
    assert f"about {comparison.pairs[0].more_sessions} more sessions" in comparison.headline


def test_easy_tasks_do_not_make_a_winner(store):
    add(store, "lucky", "easy", "p" * 30)
    add(store, "lucky", "hard", "ff")
    add(store, "unlucky", "easy", "pp")
    add(store, "unlucky", "hard", "f" * 30)
    comparison = compare(store)
    assert (comparison.pairs[0].difference, comparison.winner) == (0, None)
    assert "different mixes of tasks" in comparison.notes[0]


def test_more_pairs_widen_each_interval(store):
    add(store, "a", "one", "pppp")
    add(store, "b", "one", "ffff")
    assert compare(store).winner == "a"
    add(store, "elsewhere", "other", "pf")
    assert compare(store).pairs[1].winner == "a"  # pairs that share no task cost nothing
    add(store, "c", "one", "pf")
    pairs = compare(store, ["one"]).pairs
    assert [(pair.confidence, pair.winner) for pair in pairs] == [(approx(1 - 0.05 / 3), None)] * 3


def test_no_winner_if_errors_as_failures_would_reverse_it(store):
    add(store, "flaky", "one", "p" * 12 + "e" * 40)
    add(store, "steady", "one", "pff" * 8)
    comparison = compare(store)
    assert (comparison.winner, comparison.pairs[0].verdict) == (None, "depends_on_errors")
    assert comparison.pairs[0].difference_with_errors == approx(12 / 52 - 1 / 3)


def test_a_contender_that_takes_no_correction_is_compared_on_first_tries(store):
    add(store, "corrected", "one", "cccccccc")
    add(store, "one-shot", "one", "pppppppf", correctable=False)
    comparison = compare(store)
    assert (comparison.pairs[0].basis, comparison.winner) == ("first_try", "one-shot")
    assert list(rows(comparison)) == ["one-shot", "corrected"]


def test_what_stays_out(store):
    kept = add(store, "a", "one", "p")
    add(store, "a", None, "f")
    fork = add(store, "a", "one", "f", origin="fork")
    add(store, "a", "one", "f", origin="rerun")
    add(store, "a", "one", "u", status="running")
    add(store, "a", "drawing", "f", ranked=False, cost=2.0)
    comparison = compare(store)
    (row,) = comparison.contenders
    assert (row.sessions, row.pass_rate, row.total_cost_usd) == (1, 1, 2)
    assert comparison.tasks[-1].cells["a"].mean_cost_usd == 2
    assert all(why in comparison.notes[0] for why in ("1 session with no task", "2 sessions forked", "running"))
    assert compare(store, include_forks=True).contenders[0].sessions == 3
    assert compare(store, session_ids=kept + fork).contenders[0].pass_rate == 0.5
    assert compare(store, session_ids=[]).contenders == []


def test_abandoned_and_retried_sessions_are_errors(store):
    add(store, "a", "one", "efp", batch="b1", slot="1")
    add(store, "a", "one", "p", batch="b2", slot="1")
    add(store, "a", "one", "u", status="running")
    store.db.execute("UPDATE sessions SET recorded_by = recorded_by || '9'")  # as if its process number were reused
    (row,) = compare(store).contenders
    assert (row.passed, row.failed, row.errors, row.retried, row.first_try_rate) == (2, 0, 3, 2, 1)
    assert row.error_causes["interrupted"] == 1
    assert compare(store, batch="last").contenders[0].sessions == 1


@pytest.mark.parametrize("version", ["task_version", "checks_version"])
def test_versions_of_a_task_are_kept_apart(store, version):
    add(store, "a", "one", "fffff", **{version: "old"})
    add(store, "b", "one", "ppppp", **{version: "new"})
    newest = compare(store)
    assert list(rows(newest)) == ["b"]
    assert "5 sessions with another version" in newest.notes[0]
    every = compare(store, all_versions=True)
    assert (len(every.tasks), every.pairs[0].verdict) == (2, "no_shared_task")


def test_an_error_from_before_the_versions_were_known_still_counts(store):
    add(store, "a", "one", "p", task_version="t1", checks_version="v1", agent_config="c1")
    add(store, "a", "one", "e")
    (row,) = compare(store).contenders
    assert (row.passed, row.errors) == (1, 1)


def test_configurations_and_scripted_models_are_kept_apart(store):
    add(store, "a:m", "one", "pp", agent_config="1111")
    add(store, "a:m", "one", "f", agent_config="2222")
    add(store, "b:m", "one", "p", scripted=True)
    add(store, "b:m", "one", "f")
    rates = {label: row.pass_rate for label, row in rows(compare(store)).items()}
    assert rates == {"a:m #1111": 1, "a:m #2222": 0, "b:m (scripted)": 1, "b:m (real)": 0}


def test_the_agents_effect_apart_from_the_models(store):
    for contender, results in {"a:vendor/big": "pppp", "a:small": "pppf", "b:big": "pfff", "b:small": "ffff"}.items():
        add_suite(store, contender, f"{results} {results}")
    add_suite(store, "b:only-here", "pppp pppp")
    add_suite(store, "a:scripted/x", "ffff ffff", scripted=True)
    add_suite(store, "b:scripted/x", "pppp pppp", scripted=True)
    agent, model, *_ = compare(store).effects
    assert (agent.of, agent.winner, agent.difference, agent.within) == ("agent", "a", 0.75, ["big", "small"])
    assert (model.of, model.a, model.b, model.difference, model.shared_tasks) == ("model", "big", "small", 0.25, 2)
    assert compare(store, contenders=["b"]).effects == []


def test_the_grid_its_flags_and_the_slowest_task(store):
    add_suite(store, "good", "ppppp fffff fffff ppppp ppppp ppppp ppppp", tags=["css"], duration_s=5)
    add_suite(store, "poor", "ppppp fffff ppppp fffff pffff fffff ccccc", tags=["css"], duration_s=5)
    (slow,) = add(store, "poor", "task-5", "f", tags=["css", "sql"], duration_s=99)
    comparison = compare(store)
    assert [task.flag for task in comparison.tasks] == ["everyone_passes", "no_one_passes", "against_the_suite"] + [
        None
    ] * 4
    assert [(tag.tag, tag.tasks, tag.cells["poor"].passed) for tag in comparison.tags] == [
        ("css", 7, 16),
        ("sql", 1, 1),
    ]
    assert (comparison.slowest.task, comparison.slowest.session) == ("task-5", slow)


def test_tasks_by_name_or_folder(store):
    add(store, "a", "project-card", "p")
    add(store, "a", "other", "f")
    assert compare(store, [str(ROOT / "tasks" / "project-card")]).contenders[0].pass_rate == 1
    with pytest.raises(RecorderError, match="Choose from: other, project-card"):
        compare(store, ["typo"])


def vote(store, preferred, other, rater="me", verdict="better"):
    now = datetime.now(UTC)
    add_rating(
        store, Rating(id=new_id(), session_id=preferred, other_id=other, rater=rater, rated_at=now, verdict=verdict)
    )


def test_votes_that_disagree_with_the_checks(store):
    for liked, correct in zip(
        add(store, "liked", "one", "f" * 12), add(store, "correct", "one", "p" * 12), strict=True
    ):
        vote(store, liked, correct)
    taste = compare(store).taste
    assert [each.contender for each in taste.ranking] == ["liked", "correct"]
    assert 0.5 < taste.ranking[0].preference_ci[0] < taste.ranking[0].preference < 1
    assert [(each.preferred, each.clear) for each in taste.disagreements] == [("liked", True)]
    assert len(taste.upsets) == 12


def test_many_votes_on_the_same_two_sessions_are_one_look(store):
    a, b, c, d = (add(store, name, "one", "p")[0] for name in "abcd")
    vote(store, b, a, "0")  # changed below
    for rater in range(20):
        vote(store, a, b, str(rater))
    vote(store, c, d, verdict="tie")
    vote(store, c, None, verdict="good")
    taste = compare(store).taste
    assert taste.votes == 21
    assert [(each.contender, each.group) for each in taste.ranking] == [("a", 1), ("b", 1), ("c", 2), ("d", 2)]
    assert taste.ranking[0].ci[0] < 0 < taste.ranking[0].strength
    assert taste.ranking[2].strength == 0
