import csv
import io

import pytest
from markdown_it import MarkdownIt

from recorder.analysis.comparison import compare
from recorder.analysis.formats import to_csv, to_markdown
from recorder.cli import comparison_text
from tests.analysis.support import add, add_demo, add_suite
from tests.support import recorder, recorder_json, refusal

AWKWARD = [
    "=SUM(A1)",
    "+1",
    "-1",
    "@x",
    "\t=1",
    "a;=1",
    "a|b\\|c\\",
    "x\r\n| y",
    "<b>*[a](b)*</b>",
    "`\x1b]0;t\x07&lt;",
]


def test_three_sessions_give_a_short_table_that_tells_them_apart(store):
    add_demo(store)
    lines = recorder("compare").stdout.splitlines()
    assert len(lines) <= 10
    assert max(map(len, lines)) <= 100
    assert len({tuple(line.split()[1:]) for line in lines[1:4]}) == 3
    assert "overreach" in lines[2]
    assert "14 lines" in lines[2]
    assert lines[5].startswith("No winner")
    assert "script" in lines[-1]


def test_json(store):
    add(store, "opencode:p/m", "one", "ppfe")
    add(store, "nop", "one", "f")
    found = recorder_json("compare", "one")
    first, second = found["contenders"]
    expected = {"agent": "opencode", "model": "p/m", "sessions": 4, "errors": 1, "pass_rate": 2 / 3}
    assert expected.items() <= first.items()
    assert first["ci"] == pytest.approx([0.0943, 0.9916], abs=1e-4)
    assert second["model"] is None
    assert [(pair["a"], pair["b"], pair["winner"]) for pair in found["pairs"]] == [("opencode:p/m", "nop", None)]


@pytest.mark.parametrize(
    ("sessions", "words"),
    [
        ([], "No sessions"),
        ([("a", "one", "ppp")], "Only one contender"),
        ([("a", "one", "p" * 9), ("b", "two", "f" * 9)], "No shared task"),
        ([("a", "one", "ee"), ("b", "one", "e")], "only errors"),
        ([("a", "one", "p" * 9), ("b", "one", "e" * 9)], "Only one contender has a verdict"),
        ([("a", "one", "u"), ("b", "one", "u")], "No session has a verdict"),
        ([("a", "drawing", "p" * 9), ("b", "drawing", "f" * 9)], "unranked"),
    ],
)
def test_without_grounds_there_is_no_ranking(store, sessions, words):
    for contender, task, results in sessions:
        add(store, contender, task, results, ranked=task != "drawing")
    comparison = compare(store)
    assert comparison.winner is None
    assert not any(pair.winner for pair in comparison.pairs)
    assert words in recorder("compare").stdout
    assert words in to_markdown(comparison, full=True)
    assert len(to_csv(comparison).splitlines()) == 1 + len(sessions)


def test_fail_on_regression(store):
    add_suite(store, "before", "ppp ppp")
    add_suite(store, "same", "ppp ppf")
    add_suite(store, "worse", "ppp fff")
    add_suite(store, "down", "eee eee")
    gate = ["compare", "--baseline", "before", "--fail-on-regression", "-a"]
    recorder(*gate, "same")
    assert "Regression: worse broke task-2" in refusal(*gate, "worse")
    assert "cannot be ruled out" in refusal(*gate, "down")
    assert "Add --baseline" in refusal("compare", "--fail-on-regression", status=2)


def test_csv_cells_cannot_become_formulas(store):
    for name in AWKWARD:
        add(store, f"{name}:{name}", "one", "pf")
    text = recorder("compare", "--format", "csv").stdout
    assert [row["pass_rate"] for row in csv.DictReader(io.StringIO(text))] == ["0.5"] * len(AWKWARD)
    for delimiter in ",;\t":
        cells = [cell for row in csv.reader(io.StringIO(text), delimiter=delimiter) for cell in row]
        assert not [cell for cell in cells if cell.lstrip().startswith(("=", "+", "-", "@"))]


def test_names_stay_text_in_markdown_and_the_terminal(store):
    for name in AWKWARD:
        add(store, name, name, "pf", tags=[name])
    tokens = MarkdownIt().enable("table").parse(recorder("compare", "--format", "markdown", "--full").stdout)
    inline = [child for token in tokens for child in token.children or []]
    assert {child.type for child in inline} == {"text"}
    assert {"a|b\\|c\\", "x | y", "<b>*[a](b)*</b>", "`&lt;"} <= {child.content for child in inline}
    assert "\x1b" not in recorder("compare", "--full").stdout


def test_a_wide_grid_is_split_to_fit_the_terminal(store, monkeypatch):
    for n in range(8):
        add_suite(store, f"agent:model-{n}", "pf pp", cost=1.0, duration_s=70)
    monkeypatch.setattr(comparison_text, "width", lambda: 80)
    text = comparison_text.comparison_text(compare(store))
    assert max(map(len, text.splitlines())) <= 80
    assert sum(line.count("1/2") for line in text.splitlines() if line.startswith("task-1")) == 8
