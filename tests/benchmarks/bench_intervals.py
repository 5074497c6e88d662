"""How often the intervals of `compare` hold the truth, in seeded simulations. Prints the table in docs/comparing.md.

Run: python -m tests.benchmarks.bench_intervals
"""

from tests.analysis.simulation import DESIGNS, EQUAL, RATES, UNEQUAL, difference_coverage, rate_coverage

TRIALS = 4000


def main():
    for tasks, repeats in DESIGNS:
        rates = [rate_coverage(tasks, repeats, mean, TRIALS, evenness) for mean, evenness in RATES]
        gaps = [difference_coverage(tasks, repeats, means, TRIALS) for means in UNEQUAL]
        figures = [
            min(these for these, _ in rates),
            min(these for these, _, _ in gaps),
            min(each[1] for each in rates + gaps),
            max(difference_coverage(tasks, repeats, means, TRIALS)[2] for means in EQUAL),
            gaps[0][2],
        ]
        print(f"| {tasks} | {', '.join(map(str, repeats))} | {' | '.join(f'{each:.1%}' for each in figures)} |")


if __name__ == "__main__":
    main()
