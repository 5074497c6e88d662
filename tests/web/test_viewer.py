"""`recorder view` and `recorder rate`."""

import re
import signal
import subprocess
from urllib.parse import urlsplit

import httpx
import psutil
import pytest
from playwright.sync_api import expect

from recorder.model.terminal import Event
from recorder.model.transcript import Step
from recorder.store.ratings import list_ratings
from recorder.store.sessions import save_session
from recorder.store.steps import save_steps
from recorder.store.terminal import append_events
from recorder.web.blind import next_pair
from recorder.web.ratings import rate
from tests.analysis.support import add
from tests.sharing.support import add_session
from tests.support import RECORDER, recorder, recorder_json, refusal
from tests.web.support import need_player


@pytest.fixture
def viewer(store):
    with subprocess.Popen([RECORDER, "view", "--rater", "tester"], stdout=subprocess.PIPE, text=True) as process:
        process.url = process.stdout.readline().strip()
        yield process
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 0


def add_result(store, agent, model, answer, written):
    session = add_session(store, task="greeting", model=model, outcome="passed", written=written, printed=[b"banner"])
    save_session(store, session.model_copy(update={"agent": agent}))
    save_steps(store, session.id, [*session.steps, Step(n=3, turn=1, kind="text", text=answer)])
    return session.id


def test_only_its_own_pages_with_the_token_are_answered(viewer, store):
    session = add_session(store)
    url = urlsplit(viewer.url)
    rating = url._replace(path=f"/sessions/{session.id}/rating").geturl()
    listening = psutil.Process(viewer.pid).net_connections()
    assert {connection.laddr.ip for connection in listening} == {"127.0.0.1"}
    assert session.short_id in httpx.get(viewer.url).text

    turned_away = [
        httpx.get(url._replace(query="").geturl()),
        httpx.get(url._replace(query="token=wröng&ticket=").geturl()),
        httpx.get(viewer.url, headers={"Host": f"rebound.example:{url.port}"}),
        httpx.post(rating, data={"verdict": "good"}, headers={"Origin": "http://127.0.0.1:9"}),
        httpx.post(rating, data={"verdict": "good"}, headers={"Origin": "null"}),
    ]
    assert [response.status_code for response in turned_away] == [403] * 5
    assert httpx.post(rating, data={"verdict": "superb"}).status_code == 400
    assert list_ratings(store) == []
    for path, status in {"/sessions/ffff": 404, "/sessions": 400, "/blind/old": 404, "/compare": 200}.items():
        assert httpx.get(url._replace(path=path).geturl()).status_code == status
    assert httpx.get(f"{viewer.url}&page=-{'9' * 30}").status_code == 200
    assert "Choose another with --port" in refusal("view", "--port", url.port)


def test_filter_search_compare_and_rate(viewer, store, page):
    one = add_result(store, "one", "big", "I renamed the frobnicator.", {"a.txt": "hello\n"})
    add_result(store, "two", "small", "Done.", {"a.txt": "hi\n"})
    page.goto(viewer.url)
    for box in page.locator(".tick input").all():
        box.check()
    page.get_by_role("button", name="Compare those ticked").click()
    expect(page.locator(".session")).to_have_count(2)
    page.get_by_role("link", name="Compare").click()
    expect(page.locator(".contenders tbody tr")).to_have_count(2)

    page.get_by_role("link", name="Sessions").click()
    page.get_by_label("agent").select_option("two")
    expect(page.locator("tbody tr")).to_have_text([re.compile("two:small")])
    page.get_by_label("Search all sessions").fill("frobnicator")
    page.keyboard.press("Enter")
    page.locator(".hit").click()
    expect(page.locator(".step[aria-current]")).to_contain_text("I renamed")

    page.get_by_label("Note").fill("<b>neat</b>")
    page.get_by_role("button", name="Good").click()
    expect(page.locator(".ratings")).to_contain_text("<b>neat</b>")
    assert [(r.session_id, r.verdict, r.rater) for r in list_ratings(store)] == [(one, "good", "tester")]


def test_a_running_session_updates(viewer, store, page):
    need_player()
    page.goto(viewer.url)
    session = add_session(store, status="running")
    page.get_by_role("link", name=session.short_id).click()
    expect(page.locator(".title .badge")).to_have_text("running")
    append_events(store, session.id, [Event(2, "o", b"fresh output")])
    save_steps(store, session.id, [*session.steps, Step(n=3, kind="text", text="All done.", started_s=2)])
    save_session(store, session.model_copy(update={"status": "finished", "outcome": "passed"}))
    expect(page.locator(".title .badge")).to_have_text("passed")
    expect(page.locator(".steps")).to_contain_text("All done.")
    expect(page.locator(".screen")).to_contain_text("fresh output")
    expect(page.locator("[data-live]")).to_have_count(0)


def test_a_blind_pair_holds_neither_name_until_the_vote(viewer, store, page):
    signed = "# Generated with Claude Code (claude-sonnet-4-5)\nprint('apples')\n"
    apples = add_result(store, "claude", "anthropic/claude-sonnet-4-5", "I am Sonnet 4.5.", {"CLAUDE.md": signed})
    pears = add_result(store, "housebot", "acme/zephyr-9", "Zephyr-9 in HouseBot.", {"housebot_notes.py": "pears\n"})
    page.goto(viewer.url)
    with page.expect_response(re.compile("/blind/")) as response:
        page.get_by_role("link", name="Blind vote").click()
    html = (response.value.text() + page.url).lower()
    for telling in (
        "claude",
        "sonnet",
        "anthropic",
        "housebot",
        "zephyr",
        "acme",
        "bash",
        "banner",
        apples[:8],
        pears[:8],
    ):
        assert telling not in html
    expect(page.locator(".results")).not_to_contain_text("4.5")

    letter = "A" if "pears" in page.locator(".results > section").first.text_content() else "B"
    page.get_by_role("button", name=f"{letter} is better").click()
    expect(page.locator(".results > section", has_text="your choice")).to_contain_text("housebot:acme/zephyr-9")
    httpx.post(page.url, data={"choice": "tie"})
    assert [(r.session_id, r.verdict, r.other_id) for r in list_ratings(store)] == [(pears, "better", apples)]
    page.get_by_role("link", name="Next pair").click()
    expect(page.locator("main")).to_contain_text("There is no pair")


def test_pairs_are_fair_and_come_in_either_order(store):
    (one,), (two,) = add(store, "one", "task", "p"), add(store, "two", "task", "f")
    add(store, "broken", "task", "e")
    add(store, "played", "task", "p", scripted=True)
    add(store, "older", "task", "p", task_version="before")
    add(store, "elsewhere", "other-task", "pp")
    assert {next_pair(store, "first") for _ in range(60)} == {(one, two), (two, one)}
    rate(store, one, "better", other=two, rater="first")
    assert next_pair(store, "first") is None
    assert next_pair(store, "second") is not None
    (three,) = add(store, "three", "task", "p")
    assert all(three in next_pair(store, "second") for _ in range(20))


def test_a_rating_is_stored_with_its_rater_and_travels_in_the_page(store, tmp_path, monkeypatch):
    session = add_session(store)
    monkeypatch.setenv("RECORDER_RATER", "tester")
    rating = recorder_json("rate", "last", "BAD", "--note", "Too clever.")
    assert (rating["session_id"], rating["verdict"], rating["rater"]) == (session.id, "bad", "tester")
    assert "good" in refusal("rate", "last", "meh", status=2)
    recorder("share", "last", "-o", tmp_path / "page.html")
    assert "Too clever." in (tmp_path / "page.html").read_text()
    recorder("import", tmp_path / "page.html", "--db", tmp_path / "other.db")
    assert "Too clever." in recorder("sql", "SELECT note FROM ratings", "--db", tmp_path / "other.db").stdout
