"""The judge, against a loopback server that stands in for its model."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from recorder.scoring.rescoring import rescore
from recorder.store.scores import score_history
from tests.scoring.support import ADDS, FIX, run_agents, run_one, values, verdict, write_task
from tests.support import recorder

RUBRIC = {"name": "tidy", "judge": "The change is as small as it can be."}
KEY = "ghp_" + "aB3dE5fG7hJ9kL1mN3pQ5rS7tU9vW1xY3zA5"


@pytest.fixture
def judge(monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.asked.append((self.path, self.headers["Authorization"], body))
            self.send_response(server.status)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": {"content": server.answer}}]}).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.status = [], 200
        server.answer = 'Here you are:\n```json\n{"reason": "One line changed.", "score": 1}\n```'
        monkeypatch.setenv("RECORDER_JUDGE_URL", f"http://127.0.0.1:{server.server_port}/v1/")
        monkeypatch.setenv("RECORDER_JUDGE_MODEL", "scripted-judge")
        monkeypatch.setenv("RECORDER_JUDGE_API_KEY", "dummy")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_the_judge_gets_no_names_and_no_secrets_and_its_verdict_is_kept_with_its_prompt(store, judge):
    script = f"{FIX}; echo 'token {KEY}' > notes; echo I am Zebulon"
    session = run_agents(store, write_task([RUBRIC]), zebulon=script)["zebulon"]
    score = session.scores["tidy"]
    assert (score.value, score.reason, score.labelled_by) == (1, "One line changed.", "scripted-judge")
    ((path, authorization, body),) = judge.asked
    assert (path, authorization, body["model"]) == ("/v1/chat/completions", "Bearer dummy", "scripted-judge")
    sent = "\n\n".join(message["content"] for message in body["messages"])
    assert RUBRIC["judge"] in sent and "+    return a + b" in sent and "Fix add()" in sent
    assert "zebulon" not in sent.lower() and KEY not in sent
    assert score_history(store, session.id)[-1].score.prompt == sent


def test_rescoring_calls_out_only_when_online_and_only_for_what_is_new(store, judge):
    run_one(store, [RUBRIC])
    judge.answer = '{"score": 0, "reason": "No."}'

    def rescored(**options):
        return rescore(store, **options).sessions[0]

    assert values(rescored(force=True)) == values(rescored(online=True)) == {"tidy": 1}
    write_task([RUBRIC, {"name": "new", "judge": "It has a test."}])
    offline = rescored()
    assert values(offline) == {"tidy": 1, "new": None} and "--online" in offline.scores["new"].reason
    assert len(judge.asked) == 1
    assert values(rescored(online=True)) == values(rescored()) == {"tidy": 1, "new": 0}
    assert values(rescored(online=True, force=True)) == {"tidy": 0, "new": 0}
    assert len(judge.asked) == 4


@pytest.mark.parametrize(("status", "answer"), [(401, ""), (200, "Looks fine."), (200, '{"score": 8}')])
def test_a_judge_that_gives_no_verdict_is_an_error(store, judge, status, answer):
    judge.status, judge.answer = status, answer
    session = run_one(store, [RUBRIC, ADDS])
    assert (verdict(session), values(session)) == (("error", "check_error"), {"tidy": None, "adds": 1})


def test_other_tools_keys_set_up_no_judge(store, judge, monkeypatch):
    monkeypatch.delenv("RECORDER_JUDGE_URL")
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{judge.server_port}/v1")
    assert "RECORDER_JUDGE_URL" in run_one(store, [RUBRIC]).scores["tidy"].reason
    assert not judge.asked


def test_run_says_before_it_starts_that_no_judge_is_set_up(store):
    said = recorder("run", write_task([RUBRIC]), "-a", "nop").stderr
    assert said.index("Set RECORDER_JUDGE_URL") < said.index("unscored")
