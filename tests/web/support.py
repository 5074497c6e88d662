"""A long Claude Code log for tests and benchmarks, and a browser that stays off the network."""

import base64
import gzip
import json
import random
import re
import sysconfig
from datetime import UTC, datetime, timedelta
from pathlib import Path

from recorder.web.templating import has_player
from tests.support import missing, need


def launch_chromium(playwright, **options):
    arguments = ["--disable-background-networking"]
    return playwright.chromium.launch(executable_path=need("chromium"), args=arguments, **options)


def need_player():
    return has_player() or missing("asciinema-player was not fetched")


def unpacked(html):
    """The page, and all that is packed in it but the bundle."""
    parts = re.findall(r'type="application/gzip">([^<]*)<', html)
    return html + "".join(gzip.decompress(base64.b64decode(part)).decode() for part in parts)


def write_long_log(path, steps, read_lines=40):
    """Reads, edits, commands and Markdown answers over Python's own sources. Step N of the answers says `marker-N-`."""
    chance = random.Random(1)
    sources = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    code = [line for source in sources for line in source.read_text(errors="replace").splitlines()]

    def lines(count):
        start = chance.randrange(len(code) - count)
        return code[start : start + count]

    with Path(path).open("w") as file:
        for index, record in enumerate(_records(steps, lines, read_lines)):
            at = datetime(2027, 1, 1, tzinfo=UTC) + timedelta(seconds=2 * index)
            frame = {"uuid": f"u{index}", "parentUuid": f"u{index - 1}" if index else None, "isSidechain": False}
            frame |= {"sessionId": f"long-{steps}-{read_lines}", "cwd": "/src", "version": "2.1.0"}
            file.write(json.dumps({**frame, "timestamp": at.isoformat(), **record}) + "\n")
    return path


def _records(steps, lines, read_lines):
    for n in range(1, steps + 1):
        path = f"/src/module_{n % 97}.py"
        if n % 50 == 1:
            yield {"type": "user", "message": {"role": "user", "content": f"Now tidy up {path}, and run the tests."}}
        elif n % 50 == 0:
            listed = "\n".join(f"- **{word}**: moved into `{path}`, which keeps its behaviour" for word in "abcdef")
            snippet = "\n".join(lines(8))
            yield _reply(n, type="text", text=f"## Done, marker-{n}-\n\n{listed}\n\n```python\n{snippet}\n```")
        elif n % 5 == 0:
            yield _reply(
                n, type="text", text=f"That works (marker-{n}-). Next I will look at `{path}` and its callers."
            )
        elif n % 5 == 2:
            old = lines(8)
            edit = {"old_string": "\n".join(old), "new_string": "\n".join(old[:4] + lines(5) + old[6:])}
            yield from _call(n, "Edit", {"file_path": path, **edit}, f"The file {path} has been updated.")
        elif n % 5 == 3:
            yield from _call(n, "Bash", {"command": f"grep -rn name_{n} ."}, "\n".join(lines(read_lines // 3)))
        else:
            numbered = "\n".join(f"{at:6}\t{line}" for at, line in enumerate(lines(read_lines), 1))
            yield from _call(n, "Read", {"file_path": path}, numbered)


def _reply(n, **block):
    usage = {"input_tokens": 10, "cache_read_input_tokens": 9000, "output_tokens": 90}
    message = {"id": f"m{n}", "role": "assistant", "model": "scripted/long", "content": [block], "usage": usage}
    return {"type": "assistant", "message": message}


def _call(n, tool, arguments, output):
    yield _reply(n, type="tool_use", id=f"t{n}", name=tool, input=arguments)
    result = {"type": "tool_result", "tool_use_id": f"t{n}", "content": output}
    # Claude Code writes each result twice.
    yield {"type": "user", "message": {"role": "user", "content": [result]}, "toolUseResult": {"stdout": output}}
