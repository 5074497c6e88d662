"""Record real coding-agent CLIs on your own work; replay, rescore, compare and share the sessions offline.

Each name is imported on first use, so that no command pays for another.
"""

lazy from recorder.analysis.comparison import compare
lazy from recorder.analysis.search import search
lazy from recorder.analysis.triage import triage
lazy from recorder.importing.paths import import_paths
lazy from recorder.model.errors import RecorderError
lazy from recorder.model.score import Score
lazy from recorder.model.session import Session
lazy from recorder.model.task import Task
lazy from recorder.model.transcript import Step
lazy from recorder.running.descent.fork import fork
lazy from recorder.running.descent.rerun import rerun
lazy from recorder.running.planning import prompt_task
lazy from recorder.running.record import record
lazy from recorder.running.run import run
lazy from recorder.running.task_check import check_task
lazy from recorder.running.task_export import export_task
lazy from recorder.running.task_from.making import task_from
lazy from recorder.scoring.rescoring import rescore
lazy from recorder.sharing.export import export
lazy from recorder.sharing.replay import replay
lazy from recorder.sharing.selection import Contents
lazy from recorder.store.database import Store
lazy from recorder.store.deleting import delete_sessions
lazy from recorder.store.query import query
lazy from recorder.store.sessions import list_sessions, load_session
lazy from recorder.tasks.loading import load_task
lazy from recorder.tasks.template import new_task
lazy from recorder.web.ratings import rate
lazy from recorder.web.serving import serve
lazy from recorder.web.share import share
lazy from recorder.workspace.restore import checkout
lazy from recorder.workspace.session_diff import session_diff, step_diff

__all__ = [
    "Contents",
    "RecorderError",
    "Score",
    "Session",
    "Step",
    "Store",
    "Task",
    "check_task",
    "checkout",
    "compare",
    "delete_sessions",
    "export",
    "export_task",
    "fork",
    "import_paths",
    "list_sessions",
    "load_session",
    "load_task",
    "new_task",
    "prompt_task",
    "query",
    "rate",
    "record",
    "replay",
    "rerun",
    "rescore",
    "run",
    "search",
    "serve",
    "session_diff",
    "share",
    "step_diff",
    "task_from",
    "triage",
]
