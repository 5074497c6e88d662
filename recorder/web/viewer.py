"""The local viewer's pages."""

import hashlib
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

from markupsafe import Markup
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from recorder.analysis.comparison import compare
from recorder.analysis.search import search
from recorder.model.errors import RecorderError, UsageError
from recorder.store import Store
from recorder.store.sessions import list_sessions, load_session, values_in_use
from recorder.web.blind import Blindfold, next_pair
from recorder.web.comparison_view import render_comparison
from recorder.web.guard import Guard
from recorder.web.pages import sessions_page
from recorder.web.ratings import rate, rater_name
from recorder.web.session_view import SessionRenderer, progress_of
from recorder.web.templating import assets, render

SESSIONS_PER_PAGE = 100
MOST_HITS = 100
FILTERS = ("task", "agent", "model", "outcome")

Fields = dict[str, str]  # from the path, the query and a posted form


@dataclass
class Ballot:
    """A blind pair. Its page knows it only by a random key."""

    left: str
    right: str
    task: str | None  # the filter, kept for the next pair
    choice: str | None = None


class Viewer:
    def __init__(self, guard: Guard, rater: str) -> None:
        self.link = guard.link
        self.token = guard.token
        self.rater = rater
        self.ballots: dict[str, Ballot] = {}

    def page(self, template: str, title: str, status: int = 200, **values: Any) -> Response:
        frame = {"assets": assets(player=False, served=True), "link": self.link, "token": self.token}
        return HTMLResponse(render(template, title=title, address=self.address, **frame, **values), status)

    def address(self, session_id: str) -> str:
        return self.link(f"/sessions/{session_id}")

    def index(self, store: Store, fields: Fields) -> Response:
        choices = values_in_use(store, FILTERS)
        return self.page("index.html", "Sessions", choices=choices, fields=fields, table=self._table(store, fields)[0])

    def index_update(self, store: Store, fields: Fields) -> Response:
        table, stamp = self._table(store, fields)
        return Response(status_code=204) if stamp == fields.get("seen") else HTMLResponse(table)

    def _table(self, store: Store, fields: Fields) -> tuple[Markup, str]:
        filters: dict[str, Any] = {name: fields[name] for name in FILTERS if fields.get(name)}
        page = int(text) if (text := fields.get("page", "")).isdecimal() and len(text) < 10 else 0
        found = list_sessions(store, **filters, limit=SESSIONS_PER_PAGE + 1, offset=page * SESSIONS_PER_PAGE)
        stamp = hashlib.sha256("".join(session.model_dump_json() for session in found).encode()).hexdigest()[:16]
        table = render(
            "index_table.html", sessions=found[:SESSIONS_PER_PAGE], more=len(found) > SESSIONS_PER_PAGE, page=page,
            filters=filters, stamp=stamp, link=self.link, token=self.token, address=self.address,
        )  # fmt: skip
        return table, stamp

    def sessions(self, store: Store, fields: Fields) -> Response:
        if not (ids := dict.fromkeys(fields.get("id", "").split())):
            raise UsageError("No session is ticked. Tick some in the list, then compare them.")
        sessions = [load_session(store, id, steps=len(ids) == 1) for id in ids]
        return HTMLResponse(sessions_page(store, sessions, link=self.link))

    def session_update(self, store: Store, fields: Fields) -> Response:
        if progress_of(store, load_session(store, fields["id"], steps=False)) == fields.get("seen"):
            return Response(status_code=204)
        session = load_session(store, fields["id"])
        return HTMLResponse(SessionRenderer(store, self.link).render(session, alone="among" not in fields))

    def rate(self, store: Store, fields: Fields) -> Response:
        if (verdict := fields.get("verdict")) not in ("good", "bad"):
            raise UsageError("A verdict is good or bad. Go back and choose one.")
        note = fields.get("note", "")
        rating = rate(store, fields["id"], "good" if verdict == "good" else "bad", note=note, rater=self.rater)
        return RedirectResponse(self.address(rating.session_id), 303)

    def search(self, store: Store, fields: Fields) -> Response:
        query = fields.get("q", "").strip()
        hits = search(store, query, limit=MOST_HITS) if query else []
        by_session = groupby(hits, key=lambda hit: hit.session)
        found = [(load_session(store, id, steps=False), list(its_hits)) for id, its_hits in by_session]
        return self.page("search.html", "Search", query=query, found=found, count=len(hits), cut=len(hits) == MOST_HITS)

    def compare(self, store: Store, fields: Fields) -> Response:
        task = fields.get("task")
        comparison = render_comparison(compare(store, [task] if task else []), self.address)
        tasks = values_in_use(store, ["task"])["task"]
        return self.page("compare.html", "Compare", comparison=comparison, tasks=tasks, task=task)

    def new_ballot(self, store: Store, fields: Fields) -> Response:
        task = fields.get("task") or None
        if not (pair := next_pair(store, self.rater, task)):
            return self.page("message.html", "Blind vote", message=_NO_PAIR)
        key = secrets.token_hex(12)
        self.ballots[key] = Ballot(*pair, task)
        return RedirectResponse(self.link(f"/blind/{key}"), 303)

    def ballot(self, store: Store, fields: Fields) -> Response:
        ballot = self._ballot(fields)
        sessions = [load_session(store, id) for id in (ballot.left, ballot.right)]
        blindfold = Blindfold(sessions)
        prompts = blindfold.prompts(sessions)
        return self.page(
            "blind.html", "Blind vote", key=fields["key"], task=blindfold.text(sessions[0].task or ""), prompts=prompts,
            results=[blindfold.result(store, session) for session in sessions], scripted=sessions[0].scripted,
            revealed=sessions if ballot.choice else None, choice=ballot.choice, next=self.link("/blind", task=ballot.task),
        )  # fmt: skip

    def vote(self, store: Store, fields: Fields) -> Response:
        ballot = self._ballot(fields)
        if (choice := fields.get("choice")) not in ("A", "B", "tie"):
            raise UsageError("A vote is for A, for B or a tie. Go back and choose one.")
        with store.writing():  # a second vote, from a double click or with the names known, does not count
            if ballot.choice is None:
                winner, other = (ballot.right, ballot.left) if choice == "B" else (ballot.left, ballot.right)
                note = fields.get("note", "")
                rate(store, winner, "tie" if choice == "tie" else "better", other=other, note=note, rater=self.rater)
                ballot.choice = choice
        return RedirectResponse(self.link(f"/blind/{fields['key']}"), 303)

    def _ballot(self, fields: Fields) -> Ballot:
        if fields["key"] not in self.ballots:
            raise RecorderError("This viewer has shown no such pair. Take a new one from Blind vote.")
        return self.ballots[fields["key"]]


_NO_PAIR = "There is no pair that you have not voted on. A pair takes two contenders that ran the same task."


def viewer_app(store_path: Path, guard: Guard, rater: str | None = None) -> Starlette:
    viewer = Viewer(guard, rater_name(rater))

    def answer(view: Callable[[Store, Fields], Response], fields: Fields) -> Response:
        try:
            with Store(store_path) as store:  # its own connection, so that no request sees another's transaction
                return view(store, fields)
        except RecorderError as error:
            status = 400 if isinstance(error, UsageError) else 404
            return viewer.page("message.html", "Not done", status, message=str(error))

    def route(path: str, view: Callable[[Store, Fields], Response], method: str = "GET") -> Route:
        async def endpoint(request: Request) -> Response:
            query = request.query_params
            form = dict(parse_qsl((await request.body()).decode(errors="replace")))
            fields = {**query, "id": " ".join(query.getlist("id")), **form, **request.path_params}
            return await run_in_threadpool(answer, view, fields)

        return Route(path, endpoint, methods=[method])

    routes = [
        route("/", viewer.index),
        route("/update", viewer.index_update),
        route("/sessions", viewer.sessions),
        route("/sessions/{id}", viewer.sessions),
        route("/sessions/{id}/update", viewer.session_update),
        route("/sessions/{id}/rating", viewer.rate, "POST"),
        route("/search", viewer.search),
        route("/compare", viewer.compare),
        route("/blind", viewer.new_ballot),
        route("/blind/{key}", viewer.ballot),
        route("/blind/{key}", viewer.vote, "POST"),
    ]
    return Starlette(routes=routes, middleware=[Middleware(BaseHTTPMiddleware, dispatch=guard)])
