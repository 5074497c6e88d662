"""`recorder search` on a store of 10,000 sessions and a million steps, against its time on one of 100 sessions.

Run: python -m tests.benchmarks.bench_search [SESSIONS]
"""

import random
import sys
from datetime import UTC, datetime, timedelta

from recorder.model.session import Session
from recorder.model.transcript import Step
from recorder.store import Store
from recorder.store.sessions import save_session
from recorder.store.steps import save_steps
from tests.benchmarks.measuring import isolated, report, side_by_side, source_lines, time_once
from tests.support import RECORDER

STEPS = 100
# In most steps, in some, in few and in none; as words, phrases and beginnings.
QUERIES = ["self", "return", "raise ValueError(", "if not self", "urlopen", "get_", "imp", "s", "nowhere-to-be-found"]


def fill(path, sessions):
    chance, lines = random.Random(0), [line.decode(errors="replace") for line in source_lines()]

    def code(length):
        start = chance.randrange(len(lines))
        return "".join(lines[start : start + length])

    with Store(path) as store, store.writing():
        for number in range(sessions):
            started_at = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=number)
            session = Session(id=f"{chance.getrandbits(96):024x}", agent="opencode", started_at=started_at)
            save_session(store, session)
            steps = [Step(n=n + 1, kind="tool", tool="bash", text=code(1), output=code(6)) for n in range(STEPS)]
            save_steps(store, session.id, steps)


def main(sessions=10_000):
    with isolated() as folder:
        stores = [folder / "small.db", folder / "large.db"]
        for path, size in zip(stores, (100, sessions), strict=True):
            fill(path, size)
            print(f"indexing {size * STEPS:>9,} steps {time_once([RECORDER, 'search', 'first', '--db', path])}")
        ratios = []
        for query in QUERIES:
            small, large = side_by_side([[RECORDER, "search", query, "--db", path] for path in stores])
            ratios.append(large.wall_s / small.wall_s)
            print(f"{query:<22}small {small}   large {large}")
        report("The slowest search on the large store", f"{max(ratios):.2f}x the small", "1.3x", max(ratios) <= 1.3)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
