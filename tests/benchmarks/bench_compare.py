"""Whole-process time of `recorder compare` on 10,000 made-up sessions, in several shapes.

Run: python -m tests.benchmarks.bench_compare
"""

import random
import resource
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from recorder.model.score import Score
from recorder.store import Store
from tests.analysis.support import add, scope
from tests.support import RECORDER

RUNS = 5
# Contenders, tasks and repeats. The first is the cost of starting.
SHAPES = [(3, 1, 1), (10, 100, 10), (4, 500, 5), (2, 1, 5000), (20, 100, 5), (10, 1000, 1)]


def fill(path, contenders, tasks, repeats):
    chance = random.Random(0)
    with Store(path) as store, store.writing():
        for task in range(tasks):
            difficulty = chance.uniform(-0.3, 0.3)
            for contender in range(contenders):
                for _ in range(repeats):
                    passed = chance.random() < 0.4 + 0.4 * contender / contenders + difficulty
                    reason = f"{chance.getrandbits(800):x}"
                    scores = {name: Score(value=float(passed), reason=reason) for name in ("builds", "tests", "lint")}
                    add(
                        store,
                        f"agent-{contender % 2}:provider/model-{contender // 2}",
                        f"task-{task}",
                        "e" if chance.random() < 0.03 else chance.choice("pppc") if passed else "f",
                        cost=chance.random(),
                        calls=(20, chance.randrange(3)),
                        duration_s=chance.uniform(5, 300),
                        scores=scores | scope(chance.choice([0, 0, 0, 6])),
                        tags=[f"tag-{task % 7}"],
                        prompt="Change the page as the design says. " * 20,
                    )


def measure(command):
    """Median wall and CPU seconds."""
    wall, cpu = [], []
    for _ in range(RUNS):
        before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        wall.append(time.perf_counter() - start)
        cpu.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2]))
    return statistics.median(wall), statistics.median(cpu)


def main():
    print("contenders x tasks x repeats, format: median wall (CPU)")
    for shape in SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "bench.db")
            fill(path, *shape)
            for output in ("table", "json"):
                wall, cpu = measure([RECORDER, "compare", "--db", path, "--format", output])
                print(f"{' x '.join(map(str, shape))}, {output}: {wall:.2f} s ({cpu:.2f} s)", flush=True)


if __name__ == "__main__":
    main()
