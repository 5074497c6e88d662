"""The page that `share` writes and the viewer serves."""

from collections.abc import Sequence

from markupsafe import Markup

from recorder.model.figures import counted
from recorder.model.session import Session
from recorder.store import Store
from recorder.web.session_view import Link, SessionRenderer
from recorder.web.templating import assets, has_player, heading, render
lazy from recorder.analysis.comparison import compare
lazy from recorder.web.comparison_view import render_comparison


def sessions_page(store: Store, sessions: Sequence[Session], *, link: Link | None = None) -> str:
    """One session; or a comparison of several, with any two side by side.

    The sessions come with their steps, but for several in the viewer, whose page fetches each when it is shown.
    """
    renderer = SessionRenderer(store, link)
    alone = len(sessions) == 1
    on_demand = link is not None and not alone
    articles = [] if on_demand else [renderer.render(session, alone=alone) for session in sessions]
    return render(
        "sessions.html",
        title=f"{heading(sessions[0])[:60]} · {sessions[0].contender}" if alone else counted(len(sessions), "session"),
        assets=assets(player=renderer.needs_player or (on_demand and has_player()), served=link is not None),
        link=link,
        sessions=sessions,
        articles=articles,
        comparison=None if alone else _comparison(store, sessions),
        address=_address,
    )


def _address(session_id: str) -> str:
    return f"#session={session_id}"


def _comparison(store: Store, sessions: Sequence[Session]) -> Markup | None:
    comparison = compare(store, session_ids=[session.id for session in sessions])
    return render_comparison(comparison, _address) if comparison.contenders else None
