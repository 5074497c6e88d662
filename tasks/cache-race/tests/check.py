"""The loader is held at a gate, so each overlap is forced and none is left to chance."""

import sys
import threading
import time
from concurrent.futures import Future, wait

from cache import Cache

sys.tracebacklimit = 0
PATIENCE = 3  # seconds; only a wrong answer uses them up


class Database:
    def __init__(self, first_fails=False):
        self.loads, self.first_fails = [], first_fails
        self.entered, self.gate = threading.Event(), threading.Event()

    def load(self, key):
        self.loads.append(key)
        if key != "slow":
            return key
        fails, self.first_fails = self.first_fails, False
        self.entered.set()
        self.gate.wait()
        if fails:
            raise OSError("connection lost")
        return None


def get_in_thread(cache, key):
    result, started = Future(), threading.Event()

    def get():
        started.set()
        try:
            result.set_result(cache.get(key))
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=get, daemon=True).start()
    started.wait()
    return result


def finish(calls, complaint):
    assert not wait(calls, PATIENCE).not_done, complaint


def crowd(database):
    """One caller inside the load of "slow", and six more who have asked for it since."""
    cache = Cache(database.load)
    calls = [get_in_thread(cache, "slow")]
    assert database.entered.wait(PATIENCE), "get() never calls load()."
    calls += [get_in_thread(cache, "slow") for _ in range(6)]
    time.sleep(0.1)  # they are running already, and only have to reach their wait
    return cache, calls


database = Database()
cache, calls = crowd(database)
finish([get_in_thread(cache, key) for key in range(70)], "A slow load holds up those who want other keys.")
database.gate.set()
finish(calls, "Callers who waited for a load never wake.")
assert [call.result() for call in calls] == [None] * 7, "A caller who waited gets the wrong value."
finish([get_in_thread(cache, "slow")], "A key that is cached cannot be read.")
assert database.loads.count("slow") == 1, "A key is loaded more than once."

database = Database(first_fails=True)
cache, calls = crowd(database)
database.gate.set()
finish(calls, "When a load raises, those who waited for it hang.")
assert isinstance(calls[0].exception(), OSError), "The caller of a load that raises does not get its error."
retry = get_in_thread(cache, "slow")
finish([retry], "After a load has raised, its key hangs.")
assert retry.exception() is None, "A load that raised is remembered."
assert database.loads.count("slow") == 2, "After a load has raised, the key is not loaded exactly once more."

cache = Cache(lambda n: n and n + cache.get(n - 1))
nested = get_in_thread(cache, 4)
finish([nested], "A load that gets another key deadlocks.")
assert nested.result() == 10, "A load that gets another key has the wrong value."
print("One load a key, and no needless waiting.")
