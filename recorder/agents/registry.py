"""Find an agent by name: built in, defined in a `recorder.toml`, or added by a package."""

import difflib
import re
from importlib import import_module
from pathlib import Path
from typing import cast
lazy from importlib.metadata import EntryPoint, entry_points

from recorder.agents.agent import Agent
from recorder.agents.baselines import Nop, Oracle
from recorder.agents.builtin import BuiltinCli
from recorder.agents.custom import Command, Definition, Definitions, Variant
from recorder.agents.names import CLIS
from recorder.model.errors import RecorderError
from recorder.model.folders import config_folder
from recorder.model.toml_file import read_toml

__all__ = ["CLIS", "agent_names", "all_agents", "built_in_clis", "find_agent"]

ENTRY_POINTS = "recorder.agents"

BASELINES = {"oracle": Oracle, "nop": Nop}
BUILT_IN = (*CLIS, *BASELINES)

Defined = dict[str, tuple[Definition, Path]]


def find_agent(name: str) -> Agent:
    return _find(name, _defined(), ())


def agent_names() -> list[str]:
    return _names(_defined())


def all_agents() -> list[Agent]:
    defined = _defined()
    return [_find(name, defined, ()) for name in _names(defined)]


def built_in_clis() -> list[BuiltinCli]:
    return [_cli(name, {}) for name in CLIS]


def _find(name: str, defined: Defined, extended_by: tuple[str, ...]) -> Agent:
    if name in BASELINES:
        return BASELINES[name]()
    if name in CLIS:
        # A variant may point the CLI at another configuration, which then decides its model and its fingerprint.
        return _cli(name, {key: value for each in reversed(extended_by) for key, value in defined[each][0].env.items()})
    if name in defined:
        definition, source = defined[name]
        if name in extended_by:
            raise RecorderError(f"{source}: the agent '{name}' extends itself. Let it extend another agent.")
        if definition.extends is not None:
            return Variant(name, _find(definition.extends, defined, (*extended_by, name)), definition)
        return Variant(name, Command(name, definition.command or [], source), definition)
    if entry_point := _entry_points().get(name):
        return _from_package(entry_point)
    names = _names(defined)
    nearest = difflib.get_close_matches(name.lower(), names, n=1)
    advice = f"Did you mean '{nearest[0]}'?" if nearest else f"Use one of: {', '.join(names)}."
    where = f" for '{extended_by[-1]}' to extend" if extended_by else ""
    raise RecorderError(f"There is no agent {name!r}{where}. {advice}")


def _cli(name: str, variant_env: dict[str, str]) -> BuiltinCli:
    module, _, class_name = CLIS[name].partition(":")
    return cast(BuiltinCli, getattr(import_module(f"recorder.agents.{module}"), class_name)(variant_env))


def _from_package(entry_point: EntryPoint) -> Agent:
    try:
        agent = entry_point.load()()
    except Exception as error:
        raise RecorderError(
            f"The agent '{entry_point.name}' does not load from {entry_point.value}: {error!r}. "
            "Repair or uninstall its package."
        ) from error
    agent.name = entry_point.name
    return cast(Agent, agent)


def _names(defined: Defined) -> list[str]:
    return list(dict.fromkeys([*BUILT_IN, *defined, *_entry_points()]))


def _entry_points() -> dict[str, EntryPoint]:
    return {entry_point.name: entry_point for entry_point in entry_points(group=ENTRY_POINTS)}


def _defined() -> Defined:
    """The current folder's definitions replace the user's of the same name."""
    defined: Defined = {}
    for source in (config_folder() / "recorder.toml", Path.cwd() / "recorder.toml"):
        for name, definition in (read_toml(source, Definitions).agents if source.is_file() else {}).items():
            if name in BUILT_IN:
                raise RecorderError(
                    f"{source}: '{name}' is built in and cannot be redefined. "
                    f'Give yours another name, with extends = "{name}".'
                )
            if not re.fullmatch(r"\w[\w.+-]*", name):
                raise RecorderError(f"{source}: {name!r} cannot name an agent. Use letters, digits, '-', '_' and '.'.")
            defined[name] = definition, source
    return defined
