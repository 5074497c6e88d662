"""Awkward trees, for property tests."""

import os
from contextlib import suppress

from hypothesis import strategies as st

from recorder.model.scratch import remove_path

NAMES = ["a", "b", "a b", "é", "line\nbreak", 'q"\\', "-x", os.fsdecode(b"\xff\xfe")]
LINES = [b"one\n", b"two\r\n", b"\n", b"no end", b"\r", b"\xff\n", b"--- x\n", b"\\ y\n"]

paths = st.lists(st.sampled_from(NAMES), min_size=1, max_size=3).map("/".join)
contents = st.one_of(st.lists(st.sampled_from(LINES), max_size=20).map(b"".join), st.binary(max_size=200))
operations = st.lists(
    st.one_of(
        st.tuples(st.just("write"), paths, contents, st.sampled_from([0o644, 0o755, 0o600, 0o444])),
        st.tuples(st.just("link"), paths, st.sampled_from(["a", "b/a", "nowhere", "."])),
        st.tuples(st.just("folder"), paths),
        st.tuples(st.just("remove"), paths),
        st.tuples(st.just("move"), paths, st.sampled_from(NAMES)),
    ),
    max_size=12,
)


def perform(root, steps):
    for kind, path, *details in steps:
        target = root / path
        for folder in reversed(target.relative_to(root).parents[:-1]):
            if (root / folder).is_symlink() or not (root / folder).is_dir():
                remove_path(root / folder)
                (root / folder).mkdir()
        if kind == "move":
            with suppress(OSError):
                target.rename(root / details[0])
            continue
        remove_path(target)
        if kind == "write":
            target.write_bytes(details[0])
            target.chmod(details[1])
        elif kind == "link":
            target.symlink_to(details[0])
        elif kind == "folder":
            target.mkdir()
