"""Run the benchmarks one after another: all of them, or those named. Other work on the machine spoils their figures."""

import subprocess
import sys
from pathlib import Path

NEEDS_ARGUMENTS = {"redaction"}  # text from elsewhere; see docs/sharing.md


def main():
    known = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
    if unknown := set(sys.argv[1:]) - set(known):
        sys.exit(f"There is no benchmark {min(unknown)!r}. Choose from: {', '.join(known)}")
    broken = []
    for name in sys.argv[1:] or [name for name in known if name not in NEEDS_ARGUMENTS]:
        print(f"\n## {name}", flush=True)
        if subprocess.run([sys.executable, "-m", f"tests.benchmarks.bench_{name}"], check=False).returncode:
            broken.append(name)
    if broken:
        sys.exit(f"These did not finish: {', '.join(broken)}")


if __name__ == "__main__":
    main()
