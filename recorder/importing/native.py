"""Store a conversation from an agent's own log as a session."""

from datetime import UTC, datetime

from recorder.agents import live_log
from recorder.agents.logs import parse_log
from recorder.deriving import derive_session
from recorder.importing.common import NoSteps, require_within_limit
from recorder.importing.conversations import NativeConversation
from recorder.model.credentials import mask
from recorder.model.script import SCRIPTED
from recorder.model.session import Session, Setting
from recorder.model.transcript import Transcript
from recorder.store import Store
from recorder.store.imports import Sitting, live_sittings, log_sizes, recorded_conversations
from recorder.store.logs import read_log, save_log
from recorder.store.sessions import has_session, load_session, save_session


class LogImporter:
    def __init__(self, store: Store, secrets: list[bytes]) -> None:
        self.store = store
        self.secrets = secrets
        self.recorded = recorded_conversations(store)
        self.sittings = live_sittings(store, live_log.LOG_FORMAT)

    def is_new(self, conversation: NativeConversation) -> bool:
        seen = conversation.key in self.recorded or conversation.key in self.sittings
        return not (seen or has_session(self.store, conversation.session_id))

    def add(self, conversation: NativeConversation) -> Session | None:
        """The new or updated session; None if the store has all of it already."""
        store, log_format, session_id = self.store, conversation.log_format, conversation.session_id
        if conversation.key in self.recorded:
            return None
        sizes = log_sizes(store, session_id)
        grown = {name: part for name, part in conversation.parts.items() if part.size > sizes.get(name, 0)}
        if not grown:
            return None
        require_within_limit(conversation.source, conversation.size)
        new = {name: mask(part.read(), self.secrets) for name, part in grown.items()}
        # In the order in which the store gives them back, so that deriving again gives the same steps.
        transcript = parse_log(log_format, dict(sorted((read_log(store, session_id) | new).items())))
        if not transcript.steps:
            raise NoSteps
        if log_format == "atif" and has_session(store, transcript.native_id or ""):  # our own export
            return None
        sittings = self.sittings.get(conversation.key, set())
        if sittings and _lies_within(transcript, sittings):
            return None
        session = _describe(self._session(session_id, conversation), transcript)
        if sittings:
            ids = ", ".join(sorted(sitting.session_id[:8] for sitting in sittings))
            session.notes.append(f"A part of this conversation was also recorded, as {ids}.")
        with store.writing():
            save_session(store, session)
            save_log(store, session_id, new)
            return derive_session(store, session, transcript)

    def _session(self, session_id: str, conversation: NativeConversation) -> Session:
        if has_session(self.store, session_id):  # keep its scores and tags
            session = load_session(self.store, session_id, steps=False)
            return session.model_copy(update={"notes": [], "prompt": None, "model": None})
        return Session(
            id=session_id,
            agent=conversation.log_format,
            origin="import",
            imported=True,
            started_at=datetime.fromtimestamp(conversation.source.stat().st_mtime, UTC),  # unless the log has times
            setting=Setting(log_format=conversation.log_format),
        )


def _lies_within(transcript: Transcript, sittings: set[Sitting]) -> bool:
    def recorded(at_s: float) -> bool:
        latest_s = at_s + 1 if at_s % 1 == 0 else at_s  # Aider's times are whole seconds
        return any(each.started_s <= latest_s and at_s <= each.ended_s for each in sittings)

    return all(recorded(step.started_s) for step in transcript.steps if step.started_s is not None)


def _describe(session: Session, transcript: Transcript) -> Session:
    session.agent = transcript.agent or session.agent
    session.scripted = SCRIPTED in (transcript.model or "")
    session.setting.workdir, session.setting.commit = transcript.cwd, transcript.commit
    timed = [step for step in transcript.steps if step.started_s is not None]
    if timed:
        started_s = min(step.started_s or 0 for step in timed)
        session.started_at = datetime.fromtimestamp(started_s, UTC)
        if transcript.steps[-1].started_s is not None:
            session.duration_s = round(max(step.ended_s or 0 for step in timed) - started_s, 3)
    return session
