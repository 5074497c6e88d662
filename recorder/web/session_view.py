"""One session as HTML."""

import hashlib
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from itertools import chain

from markupsafe import Markup

from recorder.model.session import Session
from recorder.model.transcript import TOKEN_KINDS
from recorder.store import Store
from recorder.store.ratings import list_ratings
from recorder.store.terminal import terminal_extent
from recorder.traffic.summary import summary_of
from recorder.web.markup import packed
from recorder.web.playback import playback
from recorder.web.templating import has_player, render
from recorder.web.transcript_view import Part, TranscriptView
from recorder.web.waterfall import waterfall

INLINE_CHARACTERS = 400_000  # of a page; what comes later is packed, so that any page opens at once
_PACKED = Markup('<div class="packed" data-first="%d" data-last="%d"><script type="application/gzip">%s</script></div>')

Link = Callable[..., str]  # the viewer's address for a path and its query


class SessionRenderer:
    """Renders the sessions of one page. `link` is given only in the viewer."""

    def __init__(self, store: Store, link: Link | None = None) -> None:
        self.store = store
        self.link = link
        self.needs_player = False
        self._inline_left = INLINE_CHARACTERS

    def render(self, session: Session, *, alone: bool = True) -> Markup:
        live = None
        if self.link and session.status == "running":
            live = self.link(f"/sessions/{session.id}/update", seen=progress_of(self.store, session), among=not alone)
        axis = waterfall(session.steps)
        terminal = playback(self.store, session, axis)
        self.needs_player |= has_player() and bool(terminal.cast or live)
        transcript = TranscriptView(self.store, session)
        with ThreadPoolExecutor(1) as packer:  # zlib works while the next part is rendered
            steps = self._placed(transcript.steps(axis, "#step=" if alone else f"#session={session.id}&step="), packer)
            changes = self._placed(transcript.changes(), packer)
        tokens = [count for kind in TOKEN_KINDS if (count := getattr(session.usage, kind)) is not None]
        calls = [step for step in session.steps if step.kind == "tool"]
        return render(
            "session.html",
            session=session,
            steps=list(steps),
            changes=list(changes),
            files=transcript.files,
            omitted=transcript.omitted,
            lanes=axis and axis.lanes(session.steps),
            terminal=terminal,
            tokens=sum(tokens) if tokens else None,
            calls=len(calls),
            failed_calls=sum(step.ok is False for step in calls),
            tape=summary_of(self.store, session.id),
            ratings=list_ratings(self.store, session.id),
            link=self.link,
            live=live,
        )

    def _placed(self, parts: Iterable[Part], packer: Executor) -> Iterable[Markup]:
        inline: list[Markup] = []
        later: list[Future[Markup]] = []
        for part in parts:
            if later or len(part.html) > self._inline_left:
                later.append(packer.submit(_packed_part, part))
            else:
                inline.append(part.html)
                self._inline_left -= len(part.html)
        return chain(inline, map(Future.result, later))


def _packed_part(part: Part) -> Markup:
    return _PACKED % (part.first, part.last, packed([part.html]))


def progress_of(store: Store, session: Session) -> str:
    """Changes whenever a running session has more to show."""
    state = (session.status, session.measures, session.usage, session.files, terminal_extent(store, session.id))
    return hashlib.sha256(repr(state).encode()).hexdigest()[:16]
