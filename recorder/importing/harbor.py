"""A trial of a Harbor job as a session: its trajectory, its reward and what went wrong."""

import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path

from pydantic import ValidationError

from recorder.agents import live_log
from recorder.agents.parsing.json_text import HEAD_BYTES, json_document
from recorder.agents.parsing.values import record, string
from recorder.agents.settings import short_hash, without_logins
from recorder.deriving import derive_session
from recorder.importing.common import imported_id, require_within_limit
from recorder.importing.harbor_result import Tokens, Trial
from recorder.importing.harbor_verdict import judge
from recorder.model.credentials import mask
from recorder.model.errors import RecorderError
from recorder.model.script import SCRIPTED
from recorder.model.session import Session
from recorder.model.transcript import NativeLog, Usage, total_usage
from recorder.store import Store
from recorder.store.logs import save_log
from recorder.store.sessions import has_session, save_session
from recorder.terminal.text import plain_text

RESULT = "result.json"


def is_job(folder: Path) -> bool:
    return _result_has(folder, b'"n_total_trials"')


def is_trial(folder: Path) -> bool:
    """Ask `is_job` first, since a job's result may list its trials."""
    return _result_has(folder, b'"trial_name"')


def _result_has(folder: Path, key: bytes) -> bool:
    if not (folder / RESULT).is_file():
        return False
    with (folder / RESULT).open("rb") as file:
        return key in file.read(HEAD_BYTES)


def import_trial(store: Store, folder: Path, secrets: list[bytes]) -> Session | None:
    """None if the store has it already."""

    def read(path: Path) -> bytes:
        if not path.is_file():
            return b""
        require_within_limit(path, path.stat().st_size)
        return mask(path.read_bytes(), secrets)

    try:
        trial = Trial.model_validate(json_document(read(folder / RESULT), []))
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"])) or "its top"
        raise RecorderError(f"{folder / RESULT} is not as Harbor writes it, at {where}. Check the file.") from None
    if has_session(store, session_id := imported_id("harbor", trial.id)):
        return None
    places = [folder / "steps" / phase.step_name if phase.step_name else folder for phase in trial.phases]
    log = _log(trial, [list(_trajectory_files(place / "agent", read)) for place in places])
    session = _new_session(session_id, trial, (folder / RESULT).stat().st_mtime)
    if log:
        session.setting.log_format = live_log.LOG_FORMAT
    else:
        session.notes.append("Harbor kept no trajectory of this trial, so it has no steps.")
    judge(session, trial, plain_text(read(places[-1] / "verifier" / "test-stdout.txt")))
    with store.writing():
        save_session(store, session)
        save_log(store, session_id, log)
        return derive_session(store, session)


def _trajectory_files(folder: Path, read: Callable[[Path], bytes]) -> Iterator[bytes]:
    """An agent that summarises its context may go on in another file, which lies beside the first."""
    name, seen = "trajectory.json", set()
    while name not in seen and re.fullmatch(r"[\w.-]{1,200}", name, re.ASCII) and (data := read(folder / name)):
        yield data
        seen.add(name)
        name = string(record(json_document(data, [])).get("continued_trajectory_ref"))


def _log(trial: Trial, files_by_step: list[list[bytes]]) -> NativeLog:
    """Each step is a conversation of its own, unless the agent was told to resume the first."""
    if trial.config.agent.get("resume_trajectory"):
        files_by_step = [[data for files in files_by_step for data in files]]
    conversations = {
        f"{step:04}": {f"{n:04}.json": data for n, data in enumerate(files)}
        for step, files in enumerate(files_by_step)
        if files
    }
    return live_log.pack("atif", 0, conversations) if conversations else {}


def _new_session(session_id: str, trial: Trial, saved_s: float) -> Session:
    agent, named = trial.agent_info, trial.agent_info.model_info or {}
    model = "/".join(filter(None, [named.get("provider"), named.get("name")])) or None
    timings = [phase.agent_execution for phase in trial.phases if phase.agent_execution]
    spans = [(t.started_at.timestamp(), t.finished_at.timestamp()) for t in timings if t.started_at and t.finished_at]
    started_s = spans[0][0] if spans else trial.started_at.timestamp() if trial.started_at else saved_s
    settings = trial.config.agent
    equipment = {name: settings[name] for name in ("skills", "mcp_servers") if settings.get(name)}
    return Session(
        id=session_id,
        origin="import",
        imported=True,
        task=trial.task_name.rpartition("/")[2],
        task_version=trial.task_checksum[:12] or None,
        batch=trial.config.job_id and trial.config.job_id.replace("-", ""),
        agent=agent.name,
        agent_version=agent.version,
        agent_config=short_hash(without_logins({"kwargs": settings.get("kwargs"), **equipment})),
        model=model,
        scripted=SCRIPTED in (model or ""),
        correctable=False,
        started_at=datetime.fromtimestamp(started_s, UTC),
        duration_s=round(sum(end - start for start, end in spans), 3) if spans else None,
        usage=total_usage(_usage(phase.agent_result) for phase in trial.phases if phase.agent_result),
    )


def _usage(tokens: Tokens) -> Usage:
    whole, cached = tokens.n_input_tokens, tokens.n_cache_tokens
    return Usage(
        input=None if whole is None else max(whole - (cached or 0), 0),
        cache_read=cached,
        output=tokens.n_output_tokens,
        cost_usd=tokens.cost_usd,
        cost_source=None if tokens.cost_usd is None else "agent",
    )
