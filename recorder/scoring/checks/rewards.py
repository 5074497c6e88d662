"""From what a verifier left behind to its rewards."""

import json
import re
from statistics import fmean
from typing import NamedTuple

from recorder.scoring.checks.kind import Broke

Rewards = dict[str, float]

_SUMMARY = re.compile(r"=+\s*short test summary info\s*=+", re.IGNORECASE)
_RESULT = re.compile(r"^\s*(PASSED|XFAIL|SKIPPED|FAILED|XPASS|ERROR):? +\S.*", re.MULTILINE)
_GOOD_RESULTS = ("PASSED", "XFAIL", "SKIPPED")
_TESTS_RAN = re.compile(r"=+ test session starts =+|\b\d+ (?:passed|failed)\b|^Ran \d+ tests? in ", re.MULTILINE)
# A script that could not install its tools usually runs on to its last lines, and there writes a reward of 0.
_TOOLS_MISSING = re.compile(
    r"\b(?:uvx?|pip3?|pytest|curl|wget|apt-get|npm|npx): (?:command )?not found|No module named '?(?:pytest|pip)\b"
    r"|Could not resolve (?:host|proxy)|Temporary failure (?:resolving|in name resolution)|E: Failed to fetch"
    r"|E: Unable to locate package|No matching distribution found|Failed to (?:fetch|download)\b|\bEAI_AGAIN\b"
)


class Graded(NamedTuple):
    rewards: Rewards
    reason: str
    in_place: bool = False

    @property
    def value(self) -> float:
        return reward_value(self.rewards)


def reward_value(rewards: Rewards) -> float:
    """The one named `reward`, else the mean of all; cut to 0..1."""
    return min(max(rewards["reward"] if "reward" in rewards else fmean(rewards.values()), 0), 1)


def described(rewards: Rewards) -> str:
    return ", ".join(f"{name} = {value:g}" for name, value in rewards.items())[:500]


def checked_rewards(found: object) -> Rewards | None:
    """None unless it maps names to finite numbers."""
    if not (found and isinstance(found, dict)):
        return None
    sound = all(isinstance(value, int | float) and abs(value) < 1e300 for value in found.values())
    return {name: float(value) for name, value in found.items()} if sound else None


def rewards_in_file(name: str | None, content: bytes) -> Rewards:
    if name is None:
        raise Broke("wrote no reward")
    text = content.decode("utf-8-sig", "replace").strip()
    try:
        rewards = checked_rewards(json.loads(text) if name.endswith(".json") else {"reward": float(text)})
    except ValueError, RecursionError:
        rewards = None
    if rewards is None:
        raise Broke(f"wrote {text[:80]!r} to {name}, which is no reward")
    return rewards


def rewards_in_summary(output: str) -> Rewards:
    """Terminal-Bench 1 asks that every test in pytest's summary pass."""
    results = _RESULT.findall("".join(_SUMMARY.split(output, maxsplit=1)[1:]))
    if not results:
        raise Broke("printed no summary of pytest's results")
    return {"reward": float(all(result in _GOOD_RESULTS for result in results))}


def missing_tools(output: str) -> str | None:
    """The words that show that no test ran for want of a tool."""
    found = None if _TESTS_RAN.search(output) else _TOOLS_MISSING.search(output)
    return found[0] if found else None
