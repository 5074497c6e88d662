"""A session recorded in place has no ignored files in the store, so its checks borrow them from where it ran."""

import os
from pathlib import Path

from recorder.model.session import Session
from recorder.scoring.checks.kind import CannotRun
from recorder.store import Store
from recorder.workspace.ignores import IgnoreMatcher

MAX_BORROWED = 500  # each is a mount


def lacks_ignored_files(session: Session) -> bool:
    """Reruns and forks of such a session lack them too."""
    return session.origin == "record" or bool(session.lineage and not session.setting.task_spec)


def ignored_files_of(store: Store, session: Session) -> dict[str, Path]:
    """The outermost ignored paths, folders first. Secret files, .git, caches and the store are not lent."""
    source = session.setting.source
    if session.imported or not (source and os.path.isdir(source)):
        raise CannotRun(
            f"The session's ignored files, such as .venv, are not stored, and {source or 'its folder'} is not here to "
            "lend them. Rebuild them with --setup CMD, or give --setup true if the check needs none."
        )
    matcher = IgnoreMatcher(session.setting.ignores)
    folders: list[str] = []
    files: list[str] = []
    for at, inner_folders, inner_files in os.walk(source):
        prefix = "" if at == source else f"{os.path.relpath(at, source)}/"
        ignored = {name for name in inner_folders if matcher.ignored(prefix + name, True)}
        inner_folders[:] = set(inner_folders) - ignored
        folders += (prefix + name for name in ignored)
        files += (prefix + name for name in inner_files if matcher.ignored(prefix + name))
    lent = [path for path in sorted(folders) + sorted(files) if not matcher.is_routine(path)]
    lent = [path for path in lent if not matcher.is_secret_file(path) and os.path.exists(f"{source}/{path}")]
    ours = {str(place) for file in store.files for place in (file, *file.parents)}
    lent = [path for path in lent if os.path.realpath(f"{source}/{path}") not in ours]
    return {path: Path(source, path) for path in lent[:MAX_BORROWED]}


def with_room_in(folder: Path, lent: dict[str, Path]) -> dict[str, Path]:
    """Those whose place in this state of the workspace exists and is free."""
    return {
        path: real
        for path, real in lent.items()
        if (folder / path).parent.is_dir() and not os.path.lexists(folder / path)
    }
