"""A tree is a blob that lists pages, and each page a blob that lists entries in order of path.

Pages end at paths chosen by their own checksum, so trees that differ in a few files share nearly all their pages.
"""

import os
import zlib
from collections.abc import Iterator

from recorder.model.files import Entry, Tree
from recorder.store.blobs import read_blob, write_blob
from recorder.store.database import Store

ENTRIES_PER_PAGE = 64  # on average


def write_tree(store: Store, tree: Tree) -> str:
    with store.writing():
        return write_blob(store, "\n".join(write_blob(store, page) for page in _pages(tree)).encode())


def _pages(tree: Tree) -> Iterator[bytes]:
    page = []
    for path in sorted(tree):
        mode, blob = tree[path]
        name = os.fsencode(path)
        page.append(b"%o %s %s\0" % (mode, blob.encode(), name))
        if zlib.crc32(name) % ENTRIES_PER_PAGE == 0:
            yield b"".join(page)
            page = []
    if page:
        yield b"".join(page)


def tree_pages(store: Store, hash: str) -> list[str]:
    return read_blob(store, hash).decode().split()


def read_page(store: Store, page: str) -> Tree:
    tree = {}
    for line in os.fsdecode(read_blob(store, page)).split("\0")[:-1]:
        mode, blob, path = line.split(" ", 2)
        tree[path] = Entry(int(mode, 8), blob)
    return tree


def read_tree(store: Store, hash: str) -> Tree:
    tree: Tree = {}
    for page in tree_pages(store, hash):
        tree.update(read_page(store, page))
    return tree
