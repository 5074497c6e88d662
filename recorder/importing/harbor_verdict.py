"""From a trial's reward and exceptions to a score, an outcome and a cause."""

import re
from typing import get_args

from recorder.importing.harbor_result import Mishap, Trial
from recorder.model.score import Cause, ErrorCause, Score
from recorder.model.session import Session
from recorder.scoring.checks.rewards import described, missing_tools, reward_value
from recorder.scoring.restored import last_lines
from recorder.terminal.text import plain_text

# By the name of the exception: Harbor's own, or LiteLLM's. The first that matches counts.
_CAUSES: dict[Cause, str] = {
    "auth": "Authentication|KeyRejected|PermissionDenied|MissingModelCredential",
    "rate_limit": "RateLimit|UsageLimit|BudgetExceeded",
    "timeout": "AgentTimeout",
    "limit": "ContextWindow|ContextLength|OutputToken|OutputLength",
    "agent_crash": "NonZeroAgentExitCode|SafetyRefusal|ContentPolicy",
    "check_error": "Verifier|RewardFile|AddTestsDir",
    "provider": "Api|API|InternalServer|ServiceUnavailable|NetworkConnection|BadRequest|Unprocessable"
    "|Unsupported(Model)?Param|^(Model)?NotFound|^Timeout$",
    "interrupted": "Cancelled",
}


def judge(session: Session, trial: Trial, output: str) -> None:
    """As in a run of ours: work that passes excuses a mishap of the agent's, and a broken trial is no failure."""
    mishap = next(filter(None, (each.exception_info for each in (trial, *trial.phases))), None)
    if trial.config.verifier.get("disable") and not mishap:
        return
    score = _score(trial, output)
    cause: Cause | None = None if score.passed else "check_error" if score.value is None else "checks"
    reason = cause and f"reward: {score.reason.splitlines()[0]}"
    if cause and mishap:
        cause = _cause(mishap, graded=score.value is not None)
        reason = f"{mishap.exception_type}: {' '.join(plain_text(mishap.exception_message).split())[:300]}"
    score.skipped = score.value is None and cause != "check_error"
    session.scores = {"reward": score}
    session.cause, session.cause_reason = cause, reason
    session.outcome = "passed" if cause is None else "error" if cause in get_args(ErrorCause) else "failed"
    session.first_try = None if session.outcome == "error" else cause is None


def _score(trial: Trial, output: str) -> Score:
    score = Score(kind="verifier", reason="The verifier gave no reward.")
    if rewards := trial.rewards:
        score.value, score.reason = reward_value(rewards), f"{described(rewards)}\n{last_lines(output)}".strip()
    # Harbor's mean leaves out a step that has no reward, so it may be 1 for a task that is half done.
    if score.passed and (ungraded := next((phase for phase in trial.phases if not phase.rewards), None)):
        score.value, score.reason = None, f"The verifier gave no reward for the step {ungraded.step_name}."
    if not score.passed and (lacking := missing_tools(output)):
        score.value, score.reason = None, f"The verifier could not install its tools ({lacking}).\n{last_lines(output)}"
    return score


def _cause(mishap: Mishap, *, graded: bool) -> Cause:
    """An exception that we do not know is the agent's if Harbor went on to grade its work, and counts the reward."""
    otherwise: Cause = "agent_crash" if graded and mishap.policy.get("has_valid_reward") else "launch"
    return next((cause for cause, names in _CAUSES.items() if re.search(names, mishap.exception_type)), otherwise)
