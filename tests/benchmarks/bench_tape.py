"""What the pass-through adds to the first token, and how large a long conversation's tape is."""

import http.client
import json
import multiprocessing
import random
import statistics
import time
from contextlib import ExitStack, closing
from urllib.parse import urlsplit

from recorder.running.traffic import Traffic
from recorder.store import Store
from recorder.store.tapes import Tape
from recorder.traffic.forwarding import Forwarder
from recorder.traffic.server import HttpResponse, ModelServer
from tests.benchmarks.measuring import isolated, report, source_lines
from tests.tapes.test_traffic import PATH, event, new_session

REQUESTS = 200
LINES = [line.decode(errors="replace") for line in source_lines()]


def text(chance, lines):
    start = chance.randrange(len(LINES))
    return "".join(LINES[start : start + lines])


def provider(pipe):
    def stream(sent):
        words = text(random.Random(len(sent.body)), 30).split(" ")
        return HttpResponse(200, {"content-type": "text/event-stream"}, map(event, filter(None, words)))

    with ModelServer(stream) as server:
        pipe.send(server.url)
        pipe.recv()


def client(pipe):
    """Asks each address in turn, as a conversation grows by a reply and a tool's result."""
    urls, chance = pipe.recv(), random.Random(0)
    messages, times = [{"role": "system", "content": text(chance, 800)}, {"role": "user", "content": "Go."}], []
    for _ in range(REQUESTS):
        body = json.dumps({"model": "m", "stream": True, "messages": messages}).encode()
        times.append([first_token_s(url, body) for url in urls])
        messages += [{"role": "assistant", "content": text(chance, 10)}, {"role": "tool", "content": text(chance, 70)}]
        time.sleep(0.05)  # a tool runs
    pipe.send((times, len(body)))


def first_token_s(url, body):
    with closing(http.client.HTTPConnection(urlsplit(url).netloc)) as connection:
        began = time.perf_counter()
        connection.request("POST", urlsplit(url).path + PATH, body)
        response = connection.getresponse()
        response.read1()
        took = time.perf_counter() - began
        response.read()
        return took


def started(target):
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.get_context("fork").Process(target=target, args=[theirs], daemon=True).start()
    return ours


def main():
    to_provider, to_client = started(provider), started(client)
    url = to_provider.recv()
    with Store() as store:
        with ExitStack() as resources:
            traffic = Traffic(resources.enter_context(closing(Forwarder({"": url}))), resources)
            traffic.tape(store, session_id := new_session(store), time.monotonic, [b"k" * 40])
            to_client.send([url, traffic.server.url])
            times, largest = to_client.recv()
        tape = Tape(store, session_id)
        raw = sum(tape.request_size(each.n) + len(tape.response(each.n)) for each in tape.exchanges)
        (stored,) = store.db.execute("SELECT sum(length(detail) + length(data)) FROM tape").fetchone()
    added = sorted((through - direct) * 1000 for direct, through in times)
    median, slow = statistics.median(added), added[len(added) * 95 // 100]
    figure = f"{median:.1f} ms, {slow:.1f} ms at the 95th percentile, on requests of up to {largest / 1e6:.1f} MB"
    report("Added to the first token", figure, "5 ms", median < 5)
    figure = f"{stored / 1e6:.2f} MB for {raw / 1e6:.0f} MB: {stored / raw:.1%}"
    report(f"A tape of {len(tape.exchanges)} requests", figure, "10%", stored < raw / 10)


if __name__ == "__main__":
    with isolated():
        main()
