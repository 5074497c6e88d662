"""A trial of a Harbor job as a session: its trajectory, its reward and what went wrong."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any, get_args

from pydantic import Field, ValidationError

from recorder.agents import live_log
from recorder.agents.parsing.json_text import HEAD_BYTES, json_document
from recorder.agents.settings import short_hash, without_logins
from recorder.deriving import derive_session
from recorder.importing.conversations import imported_id, require_within_limit
from recorder.model.base import Model
from recorder.model.credentials import mask
from recorder.model.errors import RecorderError
from recorder.model.score import Cause, ErrorCause, Score
from recorder.model.script import SCRIPTED
from recorder.model.session import Session
from recorder.model.transcript import Usage, total_usage
from recorder.scoring.checks.rewards import checked_rewards, described, missing_tools, reward_value
from recorder.scoring.restored import last_lines
from recorder.store import Store
from recorder.store.logs import save_log
from recorder.store.sessions import has_session, save_session
from recorder.terminal.text import plain_text

RESULT = "result.json"
# By words in the name of the exception. Any other stopped the trial before the agent could be judged.
_CAUSES: dict[Cause, tuple[str, ...]] = {
    "auth": ("Authentication", "KeyRejected", "PermissionDenied", "MissingModelCredential"),
    "rate_limit": ("RateLimit", "UsageLimit"),
    "timeout": ("AgentTimeout",),
    "limit": ("ContextWindow", "ContextLength", "OutputToken", "OutputLength", "BudgetExceeded"),
    "agent_crash": ("NonZeroAgentExitCode", "SafetyRefusal", "ContentPolicy"),
    "check_error": ("Verifier", "RewardFile", "AddTestsDir"),
    "provider": ("Api", "API", "InternalServer", "ServiceUnavailable", "NetworkConnection", "BadRequest"),
    "interrupted": ("Cancelled",),
}


class _Timing(Model):
    started_at: datetime | None = None
    finished_at: datetime | None = None


class _Tokens(Model):
    n_input_tokens: int | None = Field(None, ge=0, lt=2**50)  # cached ones included
    n_cache_tokens: int | None = Field(None, ge=0, lt=2**50)
    n_output_tokens: int | None = Field(None, ge=0, lt=2**50)
    cost_usd: float | None = Field(None, ge=0, allow_inf_nan=False)


class _Exception(Model):
    exception_type: str
    exception_message: str = ""


class _Phase(Model):
    """A whole trial, or one step of a task with several."""

    step_name: str = Field("", pattern=r"^([^/.][^/]*)?$")
    agent_result: _Tokens | None = None
    verifier_result: dict[str, Any] | None = None
    exception_info: _Exception | None = None
    agent_execution: _Timing | None = None


class _Agent(Model):
    name: str
    version: str | None = None
    model_info: dict[str, str | None] | None = None


class _Configuration(Model):
    job_id: str | None = None
    agent: dict[str, Any] = Field(default_factory=dict)


class _Trial(_Phase):
    id: str
    task_name: str
    task_checksum: str = ""
    config: _Configuration = Field(default_factory=_Configuration)
    agent_info: _Agent
    started_at: datetime | None = None
    step_results: list[_Phase] | None = None

    @property
    def phases(self) -> list[_Phase]:
        return self.step_results or [self]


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
        trial = _Trial.model_validate(json_document(read(folder / RESULT), []))
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"])) or "its top"
        raise RecorderError(f"{folder / RESULT} is not as Harbor writes it, at {where}. Check the file.") from None
    if has_session(store, session_id := imported_id("harbor", trial.id)):
        return None
    places = [folder / "steps" / phase.step_name if phase.step_name else folder for phase in trial.phases]
    found = (read(place / "agent" / "trajectory.json") for place in places)
    logs = {f"{n:04}": {"trajectory.json": data} for n, data in enumerate(found) if data}
    log = live_log.pack("atif", 0, logs) if logs else {}  # which joins the conversations of several steps
    session = _new_session(session_id, trial, (folder / RESULT).stat().st_mtime)
    if log:
        session.setting.log_format = live_log.LOG_FORMAT
    else:
        session.notes.append("Harbor kept no trajectory of this trial, so it has no steps.")
    _judge(session, trial, plain_text(read(places[-1] / "verifier" / "test-stdout.txt")))
    with store.writing():
        save_session(store, session)
        save_log(store, session_id, log)
        return derive_session(store, session)


def _new_session(session_id: str, trial: _Trial, saved_s: float) -> Session:
    agent, named = trial.agent_info, trial.agent_info.model_info or {}
    model = "/".join(filter(None, [named.get("provider"), named.get("name")])) or None
    timings = [phase.agent_execution for phase in trial.phases if phase.agent_execution]
    spans = [(t.started_at.timestamp(), t.finished_at.timestamp()) for t in timings if t.started_at and t.finished_at]
    started_s = spans[0][0] if spans else trial.started_at.timestamp() if trial.started_at else saved_s
    return Session(
        id=session_id,
        origin="import",
        imported=True,
        task=trial.task_name.rpartition("/")[2],
        task_version=trial.task_checksum[:12] or None,
        batch=trial.config.job_id and trial.config.job_id.replace("-", ""),
        agent=agent.name,
        agent_version=agent.version,
        agent_config=short_hash(without_logins({"kwargs": trial.config.agent.get("kwargs")})),
        model=model,
        scripted=SCRIPTED in (model or ""),
        correctable=False,
        started_at=datetime.fromtimestamp(started_s, UTC),
        duration_s=round(sum(end - start for start, end in spans), 3) if spans else None,
        usage=total_usage(_usage(phase.agent_result) for phase in trial.phases if phase.agent_result),
    )


def _usage(tokens: _Tokens) -> Usage:
    whole, cached = tokens.n_input_tokens, tokens.n_cache_tokens
    return Usage(
        input=None if whole is None else max(whole - (cached or 0), 0),
        cache_read=cached,
        output=tokens.n_output_tokens,
        cost_usd=tokens.cost_usd,
        cost_source=None if tokens.cost_usd is None else "agent",
    )


def _judge(session: Session, trial: _Trial, output: str) -> None:
    """As in a run of ours: work that passes excuses a mishap of the agent's, and a broken trial is no failure."""
    rewards = checked_rewards((trial.verifier_result or {}).get("rewards"))
    score = Score(kind="verifier", reason="The verifier gave no reward.")
    if rewards:
        score.value, score.reason = reward_value(rewards), f"{described(rewards)}\n{last_lines(output)}".strip()
    if not score.passed and (lacking := missing_tools(output)):
        score.value, score.reason = None, f"The verifier could not install its tools ({lacking}).\n{last_lines(output)}"
    session.scores = {"reward": score}
    cause: Cause | None = None if score.passed else "check_error" if score.value is None else "checks"
    reason = cause and f"reward: {score.reason.splitlines()[0]}"
    if cause and (mishap := next(filter(None, (each.exception_info for each in (trial, *trial.phases))), None)):
        named = (each for each, words in _CAUSES.items() if any(word in mishap.exception_type for word in words))
        cause = next(named, "launch")
        reason = f"{mishap.exception_type}: {' '.join(plain_text(mishap.exception_message).split())[:300]}"
    score.skipped = score.value is None and cause != "check_error"
    session.cause, session.cause_reason = cause, reason
    session.outcome = "passed" if cause is None else "error" if cause in get_args(ErrorCause) else "failed"
    session.first_try = None if session.outcome == "error" else cause is None
