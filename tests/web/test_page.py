"""The shared page, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from recorder.model.score import Score
from recorder.model.terminal import Event
from recorder.model.transcript import Step
from recorder.store.steps import save_steps
from recorder.store.terminal import append_events
from recorder.web import templating
from recorder.web.share import share
from tests.agents_support import need_agent
from tests.analysis.support import add, add_suite
from tests.sharing.support import add_session, anthropic_key, gives_away, in_changing_colours
from tests.support import need_sandbox, recorder, recorder_json, refusal
from tests.web.support import need_player, unpacked, write_long_log

CURRENT = ".step[aria-current]"


@pytest.fixture
def opened(page, store, tmp_path):
    def open_page(*ids, fragment=""):
        share(store, ids, tmp_path / "page.html")
        page.goto((tmp_path / "page.html").as_uri() + fragment)
        return page

    return open_page


def expect_step(page, n):
    expect(page.locator(CURRENT)).to_have_attribute("data-step", str(n))


def test_real_runs_are_compared_played_and_rescored_from_the_page(page, tmp_path):
    need_agent("opencode"), need_sandbox(), need_player()
    contenders = ["-a", "opencode:scripted/overreach", "-a", "opencode:scripted/invents-syntax"]
    runs = {run["model"]: run for run in recorder_json("run", "project-card", *contenders)}
    overreach, invents = runs["scripted/overreach"]["id"], runs["scripted/invents-syntax"]["id"]
    path = tmp_path / "page.html"
    assert "Wrote" in recorder("share", overreach, invents, "-o", path, "--with-workspace").stderr

    page.goto(path.as_uri())
    expect(page.locator(".contenders .badge")).to_have_text(["scripted", "scripted"])
    left, right = page.locator(".session").all()
    assert left.bounding_box()["y"] == right.bounding_box()["y"]
    expect(right.locator(".correction")).to_contain_text("The site does not build")
    expect(left.locator(".screen")).to_contain_text("improved the heading")
    left.locator('[data-go="2"]').click()
    expect(left.locator(".screen")).not_to_contain_text("improved the heading")
    # The same lines are marked in the steps that wrote them as in the whole change, whose line numbers differ.
    in_steps, in_all = (left.locator(f"{part} .flagged").all_text_contents() for part in (".steps", "[data-diff]"))
    assert sorted(in_steps) == sorted(in_all)
    assert len(in_all) == 8
    assert not any("project-card" in line for line in in_all)
    assert page.requested == [path.as_uri()]

    elsewhere = ["--db", tmp_path / "elsewhere.db"]
    recorder("import", path, *elsewhere)
    verdicts = lambda sessions: {s["id"]: {k: v["value"] for k, v in s["scores"].items()} for s in sessions}  # noqa: E731
    assert verdicts(recorder_json("rescore", "--trust", *elsewhere)) == verdicts(runs.values())


def test_step_and_terminal_follow_each_other(opened, store):
    need_player()
    session = add_session(store)
    words = ["alpha", "beta", "gamma", "delta"]
    steps = [Step(n=n, kind="tool", tool="say", text=word, started_s=n * 0.4) for n, word in enumerate(words, 1)]
    save_steps(store, session.id, steps)
    append_events(store, session.id, [Event(step.started_s + 0.1, "o", f"{step.text}\r\n".encode()) for step in steps])
    page = opened(session.id, fragment="#step=2")
    screen = page.locator(".screen")
    expect_step(page, 2)
    expect(screen).to_contain_text("beta")
    expect(screen).not_to_contain_text("gamma")

    page.keyboard.press("j")
    expect(screen).to_contain_text("gamma")
    assert page.url.endswith("#step=3")
    page.locator(".lanes").click(position={"x": 1, "y": 10})
    expect(screen).not_to_contain_text("beta")
    expect_step(page, 1)

    page.select_option(".speed", "2")
    page.get_by_role("button", name="Play", exact=True).first.click()
    expect_step(page, 4)
    expect(screen).to_contain_text("delta")
    assert len(page.requested) == 1


def test_a_long_session_is_unpacked_only_where_it_is_read(opened, tmp_path):
    recorder("import", write_long_log(tmp_path / "long.jsonl", 2500, read_lines=9))
    page = opened("last", fragment="#step=1800")
    expect_step(page, 1800)
    expect(page.locator(f"{CURRENT} .row")).to_be_in_viewport()
    assert page.locator(".step").count() < 1000

    page.keyboard.press("/")
    page.keyboard.type("MARKER-2355-")
    expect(page.locator(".search output")).to_have_text("1 of 1")
    expect_step(page, 2355)
    expect(page.locator(CURRENT)).to_be_in_viewport()
    assert page.evaluate("[...CSS.highlights.get('found')].map(String)") == ["marker-2355-"]
    page.fill(".search input", "name_2498 ")
    expect(page.locator(f"{CURRENT} .output")).to_be_visible()
    page.fill(".search input", "tidy up")
    page.keyboard.press("Shift+Enter")
    expect(page.locator(".search output")).to_have_text("50 of 50")
    page.fill(".search input", "data-step")  # the markup is not searched
    expect(page.locator(".search output")).to_have_text("No match")

    page.get_by_role("tab", name="Changes").click()
    page.locator("[data-file]", has_text="module_96.py").click()
    expect(page.locator("[data-diff]", has_text="module_96.py").first).to_be_in_viewport()


def test_what_an_agent_wrote_stays_text(opened, store):
    bait = "</script></template></pre><img src=x onerror=alert(1)><script>alert(2)</script>{{7*7}}{% raw %}\"'<!--"
    svg = '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="30" onload="alert(3)"><script>alert(4)</script></svg>'
    name = "<img src=x onerror=alert(5)>.py"
    scores = {bait: Score(value=0, reason=f"{bait}\n{bait}", kind="judge", labelled_by=bait)}
    fields = {"task": bait, "model": bait, "scores": scores, "notes": [bait], "outcome": "failed"}
    session = add_session(store, written={"a.svg": svg, name: bait}, printed=[bait.encode()], **fields)
    links = "[a](javascript:alert(6)) [b](data:text/html,x) ![c](http://localhost:9/c.png) [d](https://example.com)"
    steps = [
        Step(n=1, kind="text", text=f"**bold** {links}\n\n| x |\n|--:|\n| y |\n\n{bait}", subagent=bait, started_s=0),
        Step(n=2, kind="tool", tool=bait, text=bait, arguments={bait: bait}, output=bait, started_s=1),
    ]
    save_steps(store, session.id, steps)
    page = opened(session.id, add_session(store, task=bait, outcome="passed").id)

    first = page.locator(".session").first
    for part in ("h1", ".scores", ".prose", ".step .output", ".arguments", ".step .lines >> nth=0"):
        expect(first.locator(part)).to_contain_text(bait)
    expect(first.locator(".scores")).to_contain_text("model-labelled")
    expect(first.locator(".prose strong")).to_have_text("bold")
    hrefs = first.locator(".prose a").evaluate_all("links => links.map(link => link.href)")
    assert hrefs == ["http://localhost:9/c.png", "https://example.com/"]
    assert page.locator("img").evaluate_all("images => images.map(image => image.naturalWidth)") == [40, 40]
    assert len(page.requested) == 1


def test_any_two_are_shown_under_the_comparison_also_on_a_phone(opened, store):
    good = add_suite(store, "one:big", "ppp ppp ppf", cost=0.5)
    poor = add_suite(store, "two:small", "fff ffe pff", cost=0.1)
    add(store, "unshared", "task-1", "ppp")
    page = opened(*(id for task in good + poor for id in task))
    expect(page.locator(".contenders tbody th")).to_have_text(["1 one:big", "2 two:small"])
    dots = page.locator(".contenders circle").evaluate_all("dots => dots.map(dot => dot.getAttribute('cx'))")
    assert dots == ["88.9%", "12.5%"]
    expect(page.locator(".grid tbody tr", has_text="task-2").locator("td")).to_have_text(["3/3", "0/2 +1 error"])
    dear, cheap = (point.bounding_box() for point in page.locator(".point").all())
    assert dear["x"] > cheap["x"] and dear["y"] < cheap["y"]

    page.locator(f'.grid a[title="{poor[2][0][:8]}"]').click()
    expect(page.locator(".session")).to_have_count(1)
    page.locator(".picker select").last.select_option(good[1][1])
    page.reload()
    shown = page.locator(".session").evaluate_all("all => all.map(one => one.dataset.id)")
    assert shown == [poor[2][0], good[1][1]]
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(background) != light
    page.keyboard.press("t")
    assert page.evaluate(background) == light


def test_without_the_player_the_page_says_why(opened, store, monkeypatch, tmp_path):
    monkeypatch.setattr(templating, "PLAYER", tmp_path)
    page = opened(add_session(store, printed=[b"hello"]).id)
    expect(page.locator(".side")).to_contain_text("asciinema-player was not fetched")
    page.keyboard.press("G")
    expect_step(page, 2)


def test_a_key_is_nowhere_in_the_page(store, tmp_path):
    need_player()
    key = anthropic_key()
    printed = [character.encode() for character in in_changing_colours(key)]
    # So much text comes before the key that it lands in packed parts.
    written = {
        "config.py": f"KEY = '{key}'\n",
        "logo.svg": f"<svg><!-- {key} --></svg>",
        "big": "line of text\n" * 4900,
    }
    add_session(store, written=written, printed=printed, output=f"{'word ' * 100_000}{key} Acme Corp")

    def readable(*options):
        recorder("share", "last", "-o", tmp_path / "page.html", *options)
        html = unpacked((tmp_path / "page.html").read_text())
        return html.encode() + "".join(re.findall(r'"o", "(.*)"\]', html)).encode()

    assert key.encode() in readable("--no-redact")
    redacted = readable("--redact", "Acme Corp")
    assert not gives_away(redacted, key)
    assert b"Acme" not in redacted
    assert b"Apache License" in redacted


def test_refusals_leave_an_earlier_page_alone(store, tmp_path):
    path = tmp_path / "page.html"
    path.write_text("earlier")
    assert "no sessions yet" in refusal("share", "last", "-o", path)
    assert path.read_text() == "earlier"
    add_session(store)
    assert "store itself" in refusal("share", "last", "-o", store.path)
    assert "Cannot write" in refusal("share", "last", "-o", tmp_path / "missing" / "page.html")
