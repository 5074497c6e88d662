"""Misses and false alarms of redaction, on text that is not ours. docs/sharing.md has the method and the figures.

    python tests/benchmarks/bench_redaction.py --rules KINGFISHER/data/rules --code FOLDER...

Kingfisher is a public secret scanner. Each of its rules has a pattern and examples, and what the pattern captures in an
example, if that is one thing, is taken as the secret. The rule files are halved by the checksum of their names: `--show`
prints the misses of the tuning half, and never those of the other. Do not read that half when you change a pattern.
"""

import argparse
import re
import time
import warnings
import zlib
from collections import Counter
from contextlib import suppress
from pathlib import Path

import yaml

from recorder.sharing.redaction import Redactor

SOURCE_FILE = re.compile(r"\.(py|[mc]?js|ts|json|md|rst|txt|toml|ya?ml|[ch]|sh|rs|go|java|rb|p[lm])")
POSIX_CLASSES = {"[:alnum:]": "a-zA-Z0-9", "[:xdigit:]": "a-fA-F0-9", "[:alpha:]": "a-zA-Z", "[:digit:]": "0-9"}
NO_SECRET = re.compile(
    r"(?i)\b(ids?|identifier|user ?name|host(name)?|domain|resource name|bucket|hash|public|publishable|endpoint)\b"
)


def labelled_examples(paths):
    """(rule, example, secret), but for rules whose name says that they find something else, such as an ID."""
    warnings.simplefilter("ignore")
    for path in sorted(paths):
        for rule in yaml.safe_load(path.read_text()).get("rules") or []:
            if rule.get("visible") is False or NO_SECRET.search(rule["name"]):
                continue
            pattern = re.sub(r"\[:\w+:\]", lambda found: POSIX_CLASSES.get(found[0], found[0]), rule["pattern"].strip())
            with suppress(re.error):
                for example in map(str, rule.get("examples") or []):
                    if (found := re.search(pattern, example)) and len(found.groups()) == 1 and found[1]:
                        yield rule["name"], example, found[1]


def is_removed(example, secret):
    """At least half of it is gone; or it is a URL, and what was secret in it went."""
    redacted = Redactor().redact(example)
    if "://" in secret:
        return secret not in redacted
    pieces = [secret[at : at + 8] for at in range(0, max(len(secret) - 7, 1), 4)]
    return secret not in redacted and sum(piece in redacted for piece in pieces) <= len(pieces) / 2


def measure_misses(title, examples, show):
    missed = [(name, example, secret) for name, example, secret in examples if not is_removed(example, secret)]
    for name, example, _ in missed if show else ():
        print(f"  {name}: {example[:150]!r}")
    bare = [each for each in examples if each[1].strip() == each[2]]
    print(f"{title}: missed {len(missed)} of {len(examples)} secrets from {len({name for name, *_ in examples})} rules")
    print(f"  of those that stand alone, with no name before them: {sum(e in bare for e in missed)} of {len(bare)}")


def measure_rules(rules, tuned_on, show):
    paths = set(rules.rglob("*.yml"))
    tuning = {path for path in paths if zlib.crc32(path.name.encode()) % 2}
    for_tuning = list(labelled_examples(tuning))
    seen = {secret for *_, secret in (*for_tuning, *labelled_examples(tuned_on.rglob("*.yml") if tuned_on else ()))}
    measure_misses("tuning half", for_tuning, show)
    measure_misses("held out", [each for each in labelled_examples(paths - tuning) if each[2] not in seen], False)


def measure_alarms(folder, show):
    """Every replacement counts as a false alarm, though test data holds real private keys and example passwords."""
    paths = [path for path in sorted(folder.rglob("*")) if SOURCE_FILE.fullmatch(path.suffix) and path.is_file()]
    paths = [path for path in paths if "site-packages" not in path.relative_to(folder).parts]
    kinds, files, size, seconds = Counter(), 0, 0, 0.0
    for path in paths:
        content, redactor = path.read_bytes(), Redactor()
        started = time.process_time()
        redactor.learn(content)
        found = set(redactor.secrets_in(content))
        seconds += time.process_time() - started
        kinds.update(secret.kind for secret in found)
        files, size = files + bool(found), size + len(content)
        for secret in found if show else ():
            at = content.find(secret.context + secret.value)
            before = content[max(at - 30, 0) : at + len(secret.context)]
            print(f"  {secret.kind}: {secret.value[:50]!r} after {before!r}")
    print(f"{folder}: {kinds.total()} values in {files} of {len(paths)} files, {size / 1e6:.0f} MB: {dict(kinds)}")
    print(f"  {size / 1e6 / seconds:.0f} MB per CPU second")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rules", type=Path)
    parser.add_argument(
        "--tuned-on", type=Path, help="other rules that were used for tuning: their secrets are skipped"
    )
    parser.add_argument("--code", type=Path, nargs="*", default=[])
    parser.add_argument("--show", action="store_true")
    arguments = parser.parse_args()
    if arguments.rules:
        measure_rules(arguments.rules, arguments.tuned_on, arguments.show)
    for code in arguments.code:
        measure_alarms(code, arguments.show)
    if not (arguments.rules or arguments.code):
        parser.print_help()


if __name__ == "__main__":
    main()
