"""The `recorder` command. Each subcommand is a module with a typer `app`, imported only when it is asked for."""

import atexit
import gc
import importlib
import sys
lazy from difflib import get_close_matches
lazy from importlib.metadata import version

lazy from recorder.cli.common import invoke

# The module of a command has its name, with an underscore after it where Python needs one.
COMMANDS = {
    "Record": {
        "demo": "See the whole story on real Opencode with scripted models; no key needed.",
        "run": "Drive agents on tasks, or on a prompt in a copy of any folder.",
        "record": "Record a command that you run here, interactive or not.",
        "import": "Bring in agents' own logs, asciicasts, bundles and shared pages.",
        "rerun": "Run the real CLI again on a session's tape, offline.",
        "fork": "Continue a session from one of its steps.",
    },
    "Look": {
        "list": "List sessions, newest first.",
        "show": "Read a session: prompt, steps, diffs and scores.",
        "diff": "Show what a session or one of its steps changed.",
        "replay": "Play a session in the terminal.",
        "checkout": "Write out a session's workspace as it was at any step.",
        "search": "Find text in prompts, answers, tool calls and diffs.",
        "sql": "Query the store.",
        "view": "Browse, compare and blind-rate sessions in a local web page.",
    },
    "Judge": {
        "rescore": "Score stored sessions again, with no agent and no network.",
        "compare": "See who is better, how sure that is, and at what cost.",
        "triage": "Sort out why sessions failed.",
        "rate": "Give your own verdict on a session.",
    },
    "Share": {
        "share": "Write sessions as one offline page, with secrets removed.",
        "export": "Write a session as an asciicast, ATIF, a patch or a bundle.",
    },
    "Manage": {
        "task": "Make tasks and prove that they are sound.",
        "agents": "See which agents are usable here, or install one.",
        "delete": "Remove sessions and their data.",
    },
}
_MODULES = {"import": "import_", "list": "list_"}


def main() -> None:
    # We make many objects and few cycles, so the usual searches for garbage, and the last at exit, are time lost.
    gc.set_threshold(100_000, 20, 20)
    atexit.register(gc.freeze)
    sys.exit(_dispatch(sys.argv[1:]))


def _dispatch(arguments: list[str]) -> int:
    options: list[str] = []  # --db may also stand before the command
    while arguments and arguments[0].partition("=")[0] == "--db":
        taken = 1 if "=" in arguments[0] else 2
        options, arguments = arguments[:taken], arguments[taken:]
    if not arguments or arguments[0] in ("--help", "-h", "help"):
        print(_overview())
        return 0
    name, *arguments = arguments
    if name == "--version":
        print(f"recorder {version('recorder')}")
        return 0
    names = [name for group in COMMANDS.values() for name in group]
    if name not in names:
        hint = "".join(f"Did you mean '{near}'? " for near in get_close_matches(name, names, n=1))
        print(f"There is no command {name!r}. {hint}See: recorder --help", file=sys.stderr)
        return 2

    module = importlib.import_module(f"recorder.cli.{_MODULES.get(name, name)}")
    return invoke(module.app, name, arguments, db=options[-1].removeprefix("--db=") if options else None)


def _overview() -> str:
    lines = [
        "Usage: recorder [--db PATH] COMMAND [ARGS]...",
        "",
        "Record real coding-agent CLIs on your own work; replay, rescore, compare and share the sessions offline.",
    ]
    for group, commands in COMMANDS.items():
        lines += ["", f"{group}:", *(f"  {name:<10}{summary}" for name, summary in commands.items())]
    return "\n".join([*lines, "", "Start with `recorder demo`. Each command explains itself with --help."])
