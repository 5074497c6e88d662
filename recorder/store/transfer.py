"""Move sessions, trees and blobs between stores, whole and unredacted. What the target has already is skipped."""

from collections.abc import Iterable, Sequence, Set

from recorder.model.session import Setting
from recorder.store.blobs import has_blob, note_secret_spans, read_packed, secret_spans, write_packed
from recorder.store.database import Store
from recorder.store.ratings import add_rating, list_ratings
from recorder.store.rows import TABLES, Table, read_rows, write_rows
from recorder.store.sessions import has_session, load_session, save_session
from recorder.store.trees import read_page, tree_pages


def tree_blobs(store: Store, trees: Iterable[str]) -> set[str]:
    """The trees themselves, their pages and their files."""
    roots = set(trees)
    pages = {page for tree in roots for page in tree_pages(store, tree)}
    return roots | pages | {blob for page in pages for _, blob in read_page(store, page).values() if blob}


def _trees(setting: Setting) -> list[str]:
    return [tree for tree in (setting.start_tree, setting.task_files, setting.outside_tree) if tree]


def setting_blobs(store: Store, settings: Iterable[Setting]) -> set[str]:
    """All that it takes to start a session: the starting files and the task."""
    settings = list(settings)
    trees = (tree for each in settings for tree in _trees(each))
    return tree_blobs(store, trees) | {each.task_spec for each in settings if each.task_spec}


def changed_blobs(store: Store, session_id: str) -> set[str]:
    pairs = store.db.execute("SELECT before_blob, after_blob FROM changes WHERE session_id = ?", (session_id,))
    return {hash for pair in pairs for hash in pair if hash}


def referenced_blobs(store: Store, session_ids: Sequence[str]) -> set[str]:
    settings = (load_session(store, id, steps=False).setting for id in session_ids)
    return setting_blobs(store, settings).union(*(changed_blobs(store, id) for id in session_ids))


def copy_blobs(source: Store, target: Store, hashes: Iterable[str]) -> None:
    """Hold `target.keeping_blobs()` until a session there refers to them."""
    with target.writing():
        for hash in sorted(hashes):
            if not has_blob(target, hash):
                write_packed(target, [read_packed(source, hash)])
            if spans := secret_spans(source, hash):
                note_secret_spans(target, hash, spans)


def copy_rows(source: Store, target: Store, table: Table, session_id: str) -> None:
    write_rows(target, table, session_id, read_rows(source, table, session_id))


def copy_sessions(
    source: Store, target: Store, session_ids: Sequence[str], *, held: Set[str] = frozenset()
) -> list[str]:
    """In one transaction; returns those that were new.

    Where the target is only a parcel, `held` names the blobs that its receiver has, which are left out.
    """
    walked = set(held)
    with target.writing():
        new = [id for id in dict.fromkeys(session_ids) if not has_session(target, id)]
        for id in new:
            session = load_session(source, id, steps=False)
            trees = {tree for tree in _trees(session.setting) if has_blob(source, tree) or not has_blob(target, tree)}
            needed = tree_blobs(source, trees - walked) | changed_blobs(source, id) | {session.setting.task_spec or ""}
            copy_blobs(source, target, needed - held - {""})
            walked |= trees
            save_session(target, session)
            for table in TABLES:
                copy_rows(source, target, table, id)
        for rating in (rating for id in session_ids for rating in list_ratings(source, id)):
            if all(has_session(target, id) for id in (rating.session_id, rating.other_id) if id):
                add_rating(target, rating)
    return new
