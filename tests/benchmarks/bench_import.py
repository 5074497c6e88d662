"""`recorder import` on 200 MB of made-up Claude Code logs, against `json.loads` on their lines; then `recorder search`.

Run: python -m tests.benchmarks.bench_import [MEGABYTES]
"""

import json
import os
import random
import sys
import uuid
from datetime import UTC, datetime
from pathlib import Path

from tests.benchmarks.measuring import isolated, report, side_by_side, source_lines, time_once
from tests.support import RECORDER

BASELINE = """
import json, pathlib, sys
for path in pathlib.Path(sys.argv[1]).iterdir():
    with path.open("rb") as lines:
        for line in lines:
            json.loads(line)
"""


def session_lines(chance, source, size):
    """Calls with real source code as their content, in lines shaped as Claude Code 2.0 writes them."""
    session, at = str(uuid.UUID(int=chance.getrandbits(128))), 1_760_000_000 + chance.randrange(10**7)
    parent, written, context = None, 0, 15_000

    def code(longest):
        start = chance.randrange(len(source) - longest)
        return source[start : start + chance.randrange(40, longest)]

    def line(kind, message, **more):
        nonlocal parent, at
        own, at = str(uuid.UUID(int=chance.getrandbits(128))), at + chance.random() * 5
        fields = {"parentUuid": parent, "isSidechain": False, "userType": "external", "cwd": "/project",
                  "sessionId": session, "version": "2.0.24", "gitBranch": "main", "type": kind, "message": message,
                  "uuid": own, "timestamp": datetime.fromtimestamp(at, UTC).isoformat(timespec="milliseconds")}  # fmt: skip
        parent = own
        return json.dumps(fields | more, separators=(",", ":"), ensure_ascii=False) + "\n"

    while written < size:
        lines = [line("user", {"role": "user", "content": code(400)})] if not written or chance.random() < 0.1 else []
        context, call, path = (
            context % 180_000 + 900,
            f"toolu_{chance.getrandbits(96):x}",
            f"/project/{chance.randrange(30)}.py",
        )
        text, old, new = code(8000), code(500), code(700)
        tool, arguments, output, detail = chance.choice([
            ("Read", {"file_path": path}, text, {"type": "text", "file": {"filePath": path, "content": text}}),
            ("Bash", {"command": code(120)}, text[:1500], {"stdout": text[:1500], "stderr": "", "interrupted": False}),
            ("Edit", {"file_path": path, "old_string": old, "new_string": new}, f"The file has been updated:\n{new}",
             {"filePath": path, "oldString": old, "newString": new, "originalFile": text,
              "structuredPatch": [{"oldStart": 1, "newStart": 1, "lines": (old + new).split("\n")}]}),
        ])  # fmt: skip
        usage = {"input_tokens": 4, "cache_creation_input_tokens": 900, "cache_read_input_tokens": context,
                 "cache_creation": {"ephemeral_5m_input_tokens": 900, "ephemeral_1h_input_tokens": 0},
                 "output_tokens": chance.randrange(900), "service_tier": "standard"}  # fmt: skip
        reply = {"model": "claude-sonnet-4-5-20250929", "id": f"msg_{call[6:]}", "type": "message", "role": "assistant",
                 "stop_reason": None, "stop_sequence": None, "usage": usage}  # fmt: skip
        for block in (
            {"type": "text", "text": code(300)},
            {"type": "tool_use", "id": call, "name": tool, "input": arguments},
        ):
            lines.append(line("assistant", reply | {"content": [block]}, requestId=f"req_{call[6:]}"))
        result = {"tool_use_id": call, "type": "tool_result", "content": output}
        lines.append(line("user", {"role": "user", "content": [result]}, toolUseResult=detail))
        written += sum(map(len, lines))
        yield from lines


def write_logs(folder, total):
    chance = random.Random(0)
    source = b"".join(source_lines()).decode(errors="replace")
    folder.mkdir()
    sizes = []
    while sum(sizes) < total:
        path = folder / f"{len(sizes)}.jsonl"
        with path.open("w") as file:
            file.writelines(session_lines(chance, source, min(chance.lognormvariate(13.2, 1.2), 10**7)))
        sizes.append(path.stat().st_size)
    print(f"{sum(sizes) / 1e6:.0f} MB in {len(sizes)} sessions; the largest has {max(sizes) / 1e6:.1f} MB")


def main(megabytes=200):
    with isolated() as folder:
        os.environ["ANTHROPIC_API_KEY"] = "sk-made-up-0123456789abcdef"  # so that there is a value to mask
        write_logs(folder / "logs", megabytes * 10**6)
        store = Path(os.environ["RECORDER_DB"])
        afresh = ["sh", "-c", 'rm -f "$RECORDER_DB"*; exec "$@"', "sh", RECORDER, "import", folder / "logs"]
        commands = [[sys.executable, "-c", BASELINE, folder / "logs"], afresh, [RECORDER, "import", folder / "logs"]]
        baseline, first, again = side_by_side(commands, rounds=3)
        print(f"json.loads    {baseline}\nimport        {first}\nimport again  {again}")
        ratio = first.wall_s / baseline.wall_s
        report(f"import on {os.cpu_count()} cores", f"{ratio:.1f}x json.loads", "at most 4x", ratio <= 4)
        size = store.stat().st_size
        print(f"first search  {time_once([RECORDER, 'search', 'session'])}")
        print(f"store {size / 1e6:.0f} MB, and {store.stat().st_size / 1e6:.0f} MB with the index")
        queries = [["self"], ["s"], ["raise ValueError("], ["nowhere-to-be-found"], ["nowhere", "--within-words"]]
        queries.append(["self", "--db", "home/empty.db"])
        timings = side_by_side([[RECORDER, "search", *query] for query in queries], cwd=folder)
        for query, timing in zip(queries, timings, strict=True):
            print(f"search {' '.join(query):<26}{timing}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
