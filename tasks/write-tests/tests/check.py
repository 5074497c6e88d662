"""Runs the new tests on the module, on a harmless rewrite of it, and on versions with one mistake each."""

import contextlib
import io
import sys
import tempfile
import unittest
from pathlib import Path

sys.tracebacklimit = 0
sys.dont_write_bytecode = True
SOURCE = Path("ranges.py").read_text()
REWRITE = (
    SOURCE.replace("_parse_part", "_pages_in").replace("not a page or a range", "bad").replace("no such pages", "bad")
)
MISTAKES = {
    "leaves out the end of a range": ("range(first, end + 1)", "range(first, max(end, first + 1))"),
    "ends an open range too soon": ("match[3] or last", "match[3] or first"),
    "keeps repeats": ("sorted(set(pages))", "sorted(pages)"),
    "does not sort": ("sorted(set(pages))", "list(dict.fromkeys(pages))"),
    "refuses spaces around a part": ("part.strip()", "part"),
    "selects nothing for blank text": ("list(range(1, last + 1))", "[]"),
    "refuses text that is only spaces": ("not text.strip()", "not text"),
    "accepts page 0": ("first < 1", "first < 0"),
    "accepts the page after the last": ("end > last", "end > last + 1"),
    "accepts a backward range": (" or first > end", " or first > last"),
    "ignores rubbish after a number": ("re.fullmatch", "re.match"),
}


def tests_pass(source):
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stderr(io.StringIO()):
        Path(folder, "ranges.py").write_text(source)
        Path(folder, "test_ranges.py").write_bytes(Path("test_ranges.py").read_bytes())
        for module in ("ranges", "test_ranges"):
            sys.modules.pop(module, None)
        result = unittest.TestLoader().discover(folder).run(unittest.TestResult())
        sys.path.remove(folder)
    return result.wasSuccessful()


assert Path("test_ranges.py").exists(), "There is no test_ranges.py."
assert tests_pass(SOURCE), "They fail on ranges.py as it is."
assert tests_pass(REWRITE), "They fail on a rewrite that changes only private names and the wording of errors."
missed = [mistake for mistake, change in MISTAKES.items() if tests_pass(SOURCE.replace(*change))]
assert not missed, f"They miss {len(missed)} of {len(MISTAKES)} mistakes, such as a rewrite that {missed[0]}."
print(f"They catch all {len(MISTAKES)} mistakes.")
