"""`scope`, `forbid`, `require` and the limits."""

import pytest

from recorder.scoring.checks.matching import path_matcher
from tests.scoring.support import ADDS, FIX, run_agents, run_contenders, run_one, values, verdict, write_task

CONFIG = "[one]\na = 1\n\n[two]\nb = 2\n\n[three]\nc = 3\n"
TWO = {"path": "site.toml", "from": r"^\[two\]$", "until": r"^\["}


def flagged(score):
    return [(line.path, line.side, line.line, line.text) for line in score.flagged]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_scope_names_the_lines_outside_a_region(store, ending):
    config = CONFIG.replace("\n", ending)
    task = write_task([{"name": "scope", "scope": ["docs/**", TWO]}], {"workspace/site.toml": config})
    sessions = run_agents(
        store,
        task,
        inside="sed -i 's/b = 2/b = 5/' site.toml; mkdir docs __pycache__; echo x > docs/a.md; touch __pycache__/c",
        at_the_end=r"sed -i '/three/i d = 4\n' site.toml",
        above=r"sed -i '/two/i z = 0' site.toml",
        both="sed -i 's/b = 2/b = 5/; s/c = 3/c = 4/' site.toml",
        elsewhere="echo hi > new.txt; chmod +x calc.py",
    )
    assert {name: flagged(session.scores["scope"]) for name, session in sessions.items()} == {
        "inside": [],
        "at_the_end": [],
        "above": [("site.toml", "added", 4, "z = 0")],
        "both": [("site.toml", "removed", 8, "c = 3"), ("site.toml", "added", 8, "c = 4")],
        "elsewhere": [("calc.py", "added", 0, ""), ("new.txt", "added", 1, "hi")],
    }
    assert sessions["both"].scores["scope"].reason == "2 lines out of scope:\nsite.toml:8 -c = 3\nsite.toml:8 +c = 4"
    assert [session.outcome for session in sessions.values()] == ["passed"] * 2 + ["failed"] * 3


def test_scope_holds_between_two_regions_of_one_file(store):
    regions = [{**TWO, "from": rf"^\[{name}"} for name in ("one", "three")]
    task = write_task([{"name": "scope", "scope": regions}], {"workspace/site.toml": CONFIG})
    sessions = run_agents(store, task, around="sed -i 's/= [13]/= 9/' site.toml", between="sed -i s/2/9/ site.toml")
    assert [session.outcome for session in sessions.values()] == ["passed", "failed"]


@pytest.mark.parametrize(
    ("globs", "inside", "outside"),
    [
        (["calc.py"], "calc.py", "lib/calc.py"),
        (["./docs"], "docs/a/b.md", "src/docs/b.md"),
        (["src/*.py"], "src/a.py", "src/deep/a.py"),
        (["*.md"], "docs/a.md", "a.mdx"),
        (["src/**", "!src/keep.py"], "src/a.py", "src/keep.py"),
    ],
)
def test_globs(globs, inside, outside):
    assert [path_matcher(tuple(globs))(path) for path in (inside, outside)] == [True, False]


def test_patterns_see_only_added_lines(store):
    checks = [
        {"name": "old line", "forbid": "def add"},
        {"name": "removed line", "forbid": "a - b"},
        {"name": "added line", "forbid": r"\+ b$"},
        {"name": "other files", "forbid": r"\+", "paths": ["*.js"]},
        {"name": "has", "require": "return"},
        {"name": "lacks", "require": "def add"},
    ]
    session = run_one(store, checks)
    assert list(values(session).values()) == [1, 1, 0, 1, 1, 0]
    assert flagged(session.scores["added line"]) == [("calc.py", "added", 2, "    return a + b")]


def test_a_bad_pattern_or_region_is_null_with_its_reason(store):
    checks = [
        {"name": "is not valid", "forbid": "(unclosed"},
        {"name": "did not finish", "forbid": "(a+)+$", "timeout_sec": 0.1},
        {"name": "No line", "scope": ["*.txt", {"path": "calc.py", "from": "^class"}]},
        {"name": "not among the starting files", "scope": [{"path": "gone.py", "from": "x"}]},
    ]
    session = run_one(store, [*checks, ADDS], f"{FIX}; echo {'a' * 60}b > long.txt")
    assert verdict(session) == ("error", "check_error")
    for check in checks:
        assert session.scores[check["name"]].value is None
        assert check["name"] in session.scores[check["name"]].reason
    assert session.scores["adds"].passed


def test_very_many_lines_are_counted_but_not_all_kept(store):
    score = run_one(store, [{"name": "scope", "scope": []}], "seq 5000 > numbers").scores["scope"]
    assert (score.flagged_total, len(score.flagged)) == (5000, 1000)
    assert score.reason.endswith("and 4,992 more")


def test_limits_and_unknown_is_not_zero(store):
    limits = [("max_lines", 2), ("max_lines", 1), ("max_seconds", 60), ("max_seconds", 0.1)]
    limits += [("max_cost_usd", 1), ("max_steps", 100)]
    session = run_one(store, [{"name": f"{kind} {n}", kind: n} for kind, n in limits], f"sleep 0.15; {FIX}")
    assert list(values(session).values()) == [1, 0, 1, 0, None, None]
    assert session.scores["max_lines 1"].reason == "2 changed lines, over the limit of 1 changed line."


def test_a_line_that_stalls_a_pattern_hides_nothing(store):
    check = {"name": "no split", "forbid": r"\{.*\w.*:split", "timeout_sec": 0.2}
    stall = "python3 -c 'print(\"{a\" * 50_000)' > a"
    sessions = run_agents(store, write_task([check]), hides=f"{stall}; echo '{{a:split' > z", stalls=stall)
    assert [verdict(session) for session in sessions.values()] == [("failed", "checks")] * 2
    assert "z:1" in sessions["hides"].cause_reason and "a:1 is too long" in sessions["stalls"].cause_reason


def test_the_oracle_is_within_limits_on_cost_and_steps(store):
    task = write_task(
        [{"name": "cost", "max_cost_usd": 1}, {"name": "steps", "max_steps": 5}], {"solution/solve.sh": ""}
    )
    assert verdict(run_contenders(store, task, ["oracle"])[0]) == ("passed", None)
