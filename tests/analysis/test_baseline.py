import pytest

from recorder.analysis.comparison import compare
from recorder.analysis.triage_overfitting import held_out_overfitting
from recorder.model.errors import RecorderError
from recorder.store.results import read_results
from tests.analysis.support import add, add_suite


def test_what_a_variant_fixed_and_broke_with_the_sessions_to_open(store):
    before = add_suite(store, "plain:m", "fff ppp ppp ppp")
    after = add_suite(store, "terse:m", "ppf fff ppf eee")
    add_suite(store, "unrelated:x", "fff")
    (change,) = compare(store, baseline="plain", contenders=["terse"]).changes
    assert [(m.task, m.before_session, m.after_session) for m in change.fixed] == [
        ("task-1", before[0][2], after[0][1])
    ]
    assert [(m.task, m.before_session, m.after_session) for m in change.broke] == [
        ("task-2", before[1][2], after[1][2])
    ]
    assert (change.untested, change.regression) == (["task-4"], True)


def test_each_variant_meets_the_baseline_with_its_model(store):
    for contender in ("plain:big", "plain:small", "terse:small", "terse:big"):
        add(store, contender, "one", "p")
    found = {change.candidate: change.baseline for change in compare(store, baseline="plain").changes}
    assert found == {"terse:big": "plain:big", "terse:small": "plain:small"}


@pytest.mark.parametrize("baseline", ["previous", "bbb", "BBB2"])
def test_a_later_batch_against_an_earlier_one(store, baseline):
    add_suite(store, "a:m", "ff ff", batch="aaa1")
    add_suite(store, "a:m", "pp pp", batch="bbb2")
    add_suite(store, "a:m", "pp ff", batch="ccc3")
    (change,) = compare(store, baseline=baseline).changes
    assert (change.baseline, change.candidate, change.difference.difference) == ("a:m @bbb2", "a:m @ccc3", -0.5)


def test_a_changed_configuration_against_its_former_self(store):
    add(store, "a:m", "one", "ff", agent_config="old")
    add(store, "a:m", "one", "pp", agent_config="new")
    (change,) = compare(store, baseline="a:m").changes
    assert (change.candidate, len(change.fixed)) == ("a:m #new", 1)


@pytest.mark.parametrize(
    ("after", "regression"),
    [("ppppp pppff ppppf", False), ("pppff " * 12, True), ("fffff", True), ("eeeee ppppp", False)],
)
def test_what_counts_as_a_regression(store, after, regression):
    add_suite(store, "before", "ppppp " * 12)
    add_suite(store, "after", after)
    assert compare(store, baseline="before").changes[0].regression is regression


@pytest.mark.parametrize(
    ("tuned", "held_before", "held_after", "flag"),
    [
        ("ppp ppp ppp", "pff fff", "pff fff", "likely"),
        ("pff fff pff", "pff fff", "fff fff", None),  # no gain to speak of
        ("ppp", "pff fff", "fff fff", "possible"),
        ("ppp ppp ppp", "pff fff", "ppp ppf", None),
        ("ppp ppp ppp", "ppp ppp", "ppp ppp", None),  # no room for a gain
        ("ppp ppp ppp", "ppp ppp", "pff ppf", "likely"),
    ],
)
def test_a_gain_that_does_not_carry_over(store, tuned, held_before, held_after, flag):
    add_suite(store, "plain:m", "fff fff fff")
    add_suite(store, "tuned:m", tuned)
    add_suite(store, "plain:m", held_before, "held", held_out=True)
    add_suite(store, "tuned:m", held_after, "held", held_out=True)
    comparison = compare(store, baseline="plain:m")
    assert comparison.changes[0].overfitting == flag
    assert ("does not carry over" in comparison.headline) == bool(flag)
    assert [change.candidate for change in held_out_overfitting(read_results(store))] == ["tuned:m"] * bool(flag)
    plain = comparison.contenders[1]
    assert (plain.pass_rate, plain.held_out.passed) == (0, held_before.count("p"))


@pytest.mark.parametrize(
    ("baseline", "cause"),
    [("nobody", "neither a batch nor a contender"), ("last", "against itself"), ("previous", "no previous batch")],
)
def test_baselines_that_cannot_be_used(store, baseline, cause):
    add(store, "a", "one", "p", batch="b1")
    with pytest.raises(RecorderError, match=cause):
        compare(store, baseline=baseline)
